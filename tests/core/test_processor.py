import re
from functools import reduce
from operator import xor
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.core import (
    AIVDMAssembler,
    DeduplicationMode,
    Deduplicator,
    IngressFrame,
    OutputBatch,
    ProcessingSnapshot,
    ProcessorOptions,
    PythonDataPlaneProcessor,
)
from aismixer.core.nmea import LONE_SINGLE, ends_message
from aismixer.core.tally import Tally
from aismixer.core.targets import TargetPolicy
from tests.support.ais import sentence

ONE, OTHER = sentence("1,1,,A,onetwo,0"), sentence("1,1,,A,other,0")
OWN = sentence("1,1,,A,onetwo,0", "AIVDO")
PAIR = FIRST, SECOND = sentence("2,1,1,A,one,0"), sentence("2,2,1,A,two,0")
WRONG = ONE.replace(b"two", b"bad")
WALL, MADE_UP, IP = 1_800_000_000, "9" * 18, "192_0_2_1"


def everyone(*targets):
    return ProcessingSnapshot(0, DeduplicationMode.GLOBAL, targets)


def routed(*targets, generation=0):
    return ProcessingSnapshot(generation, DeduplicationMode.PER_TARGET, targets)


def tagged(fields, text):
    """With a right TAG checksum. No fields, no block."""
    if not fields:
        return text
    return b"\\%b*%02X\\%b" % (fields.encode(), reduce(xor, fields.encode()), text)


class Rig:
    def __init__(self, policies=(), limits=None, **options):
        self.now, self.tally = 0.0, Tally()
        self.processor = PythonDataPlaneProcessor(
            ProcessorOptions(**options),
            assembler=AIVDMAssembler(clock=lambda: self.now, **limits or {}),
            deduplicator=Deduplicator(clock=lambda: self.now),
            wall_clock=lambda: WALL + 0.9,
            new_group_id=lambda digits: "9" * digits,
        )
        self.processor.set_policies(policies)

    def give(self, *payloads, to=None, peer="peer", source="udp:a", alias=None):
        frames = [IngressFrame(data, source, peer, "192.0.2.1", alias) for data in payloads]
        batches = [self.processor.process(f, to or everyone(0), self.tally) for f in frames]
        assert all(type(b) is OutputBatch and type(b.outputs) is tuple for b in batches)
        return [output for batch in batches for output in batch.outputs]

    def sentences(self, *payloads, **frame):
        return [line[line.index(b"!") : -2] for line, _ in self.give(*payloads, **frame)]

    def targets(self, *payloads, **frame):
        return [targets for _, targets in self.give(*payloads, **frame)]

    def tag(self, *payloads, **frame):
        """The TAG fields of the last message that came out."""
        lines = [line.decode() for line, _ in self.give(*payloads, **frame)]
        block = [line for line in lines if line.startswith("\\c:")][-1][1:].partition("*")[0]
        return dict(field.split(":") for field in block.split(","))


def arrivals(*blocks):
    """A pair whose first fragment is repeated, so that each of these TAG blocks has an arrival."""
    return [*(tagged(block, FIRST) for block in blocks[:-1]), tagged(blocks[-1], SECOND)]


# Output


def test_lines_are_exact_and_in_the_order_of_their_frame():
    assert Rig().give(SECOND + ONE + b"\r\n" + FIRST + OTHER, to=everyone(2, 0)) == [
        (tagged(fields, text) + b"\r\n", (2, 0))
        for fields, text in [
            (f"c:{WALL},s:{IP}", ONE),
            (f"c:{WALL},s:{IP},g:1-2-{MADE_UP}", FIRST),
            (f"g:2-2-{MADE_UP}", SECOND),
            (f"c:{WALL},s:{IP}", OTHER),
        ]
    ]


@pytest.mark.parametrize("digits", [1, 18, 32])
def test_a_generated_id_has_its_digits_and_is_shared_by_the_group(digits):
    processor, ids = PythonDataPlaneProcessor(ProcessorOptions(g_id_digits=digits)), set()
    for _ in range(100):
        processor.reset()
        batch = processor.process(IngressFrame(FIRST + SECOND, "udp:a", "p", "::1"), everyone(0))
        [made] = {re.search(rb"g:\d-2-(\d+)", line)[1] for line, _ in batch.outputs}
        assert len(made) == digits and not made.startswith(b"0")
        ids.add(made)
    assert len(ids) > 1


def test_a_line_tells_whether_it_ends_its_message():
    lines = Rig().give(ONE, *PAIR, sentence("01,1,,A,x,0"))
    assert [ends_message(line) for line, _ in lines] == [True, False, True, True]


def test_fragments_meet_by_peer_and_not_by_source():
    rig = Rig()
    assert rig.give(FIRST, peer="a") + rig.give(SECOND, peer="b") == []
    assert rig.sentences(SECOND, peer="a", source="udp:other") == [*PAIR]


# TAG s, c and g


@pytest.mark.parametrize(
    ("station_id", "alias", "opening", "blocks", "label"),
    [
        ("station", "alias", "s:open", ["s:kept,g:1-2-1", "s:own"], "station"),
        ("", "alias", "s:open", ["s:kept,g:1-2-1", "s:own"], "alias"),
        (None, "", "s:open", ["s:kept,g:1-2-1", "s:own"], "own"),
        (None, None, "s:open", ["s:kept,g:1-2-1", "s:"], "kept"),
        (None, None, "s:open,s:again", ["s:no_group", ""], "open"),
        (None, None, "", ["s:bad_group,g:1-2", ""], IP),
        (None, None, "", ["s:kept,g:1-2-text", ""], "kept"),
        (None, None, "", ["s:old,g:1-2-1", "s:new,g:1-2-1", ""], "new"),
        (None, None, "", ["s:old,g:1-2-1", "g:1-2-1", "s:new", ""], "old"),
        (None, None, "", ["s:old,g:1-2-1", "s:,g:1-2-1", ""], IP),
        (None, None, "", ["s: ,g:1-2-1", ""], ""),
    ],
)
def test_the_label_is_the_first_that_is_not_empty(station_id, alias, opening, blocks, label):
    *early, last = arrivals(*blocks)
    rig = Rig(station_id=station_id)
    assert rig.tag(*early, tagged(opening, b"\r\n") + last, alias=alias)["s"] == label


@pytest.mark.parametrize(
    ("name", "label"),
    [(" a b-c ", "a_b_c"), ("Варна1", "_____1"), ("  0123456789abcdefg", "0123456789abcde")],
)
def test_a_label_is_trimmed_made_safe_and_cut(name, label):
    assert Rig(station_id=name).tag(ONE)["s"] == label
    assert Rig().tag(ONE, alias=name)["s"] == label
    assert Rig().tag(tagged(f"s:{name}", ONE))["s"] == label
    assert Rig().tag(tagged(f"s:{name}", b"\n" + ONE))["s"] == label
    assert Rig().tag(*arrivals(f"s:{name},g:1-2-1", ""))["s"] == label


def test_an_opening_block_labels_its_own_frame_only():
    assert Rig().tag(tagged("s:open", b"\n" + ONE), OTHER)["s"] == IP


@pytest.mark.parametrize(
    ("payloads", "seconds"),
    [
        ([tagged("c:007", ONE)], 7),
        ([tagged("c:0", ONE)], WALL),
        ([tagged("c:7", OTHER) + ONE], WALL),
        (arrivals("c:9", "c:10"), 9),
        (arrivals("c:10", "c:9"), 9),
        (arrivals("c:5", "c:3", "c:8", ""), 3),
        (arrivals("c:0", "c:5"), 0),
        (arrivals("c:x", ""), WALL),
    ],
)
def test_the_time_is_the_earliest_that_came_in(payloads, seconds):
    assert Rig().tag(*payloads)["c"] == str(seconds)
    assert Rig(c_preserve_ingress_c=False).tag(*payloads)["c"] == str(WALL)


@pytest.mark.parametrize(
    ("ids", "chosen"),
    [
        (["07", "07"], "07"),
        (["7", ""], "7"),
        (["x", "0"], "0"),
        (["7", "07"], MADE_UP),
        (["7", "8", "8"], MADE_UP),
        (["", "x"], MADE_UP),
    ],
)
def test_a_group_keeps_the_one_id_that_came_in(ids, chosen):
    payloads = arrivals(*(f"g:1-2-{group_id}" for group_id in ids))
    assert Rig().tag(*payloads)["g"] == f"1-2-{chosen}"
    assert Rig(g_preserve_ingress_gid=False).tag(*payloads)["g"] == f"1-2-{MADE_UP}"


@pytest.mark.parametrize(
    ("always", "preserve", "group"),
    [(False, True, None), (True, True, "1-1-7"), (True, False, f"1-1-{MADE_UP}")],
)
def test_a_single_has_a_group_only_on_request(always, preserve, group):
    rig = Rig(g_always_tag_single=always, g_preserve_ingress_gid=preserve)
    assert rig.tag(tagged("g:2-3-7", ONE)).get("g") == group


@pytest.mark.parametrize(
    "end",
    [
        lambda rig: setattr(rig, "now", 1.0),
        lambda rig: (setattr(rig, "now", 1.0), rig.processor.cleanup_expired()),
        lambda rig: rig.give(tagged("s:new,c:2,g:1-2-8", sentence("2,1,1,A,conflict,0"))),
        lambda rig: rig.give(FIRST, peer="evicts"),
        lambda rig: rig.processor.reset(),
        lambda rig: rig.give(SECOND),
        lambda rig: rig.give(SECOND, to=routed()),
        lambda rig: rig.give(SECOND, to=routed(5)),
    ],
    ids=["expiry", "cleanup", "conflict", "eviction", "reset", "sent", "no route", "duplicate"],
)
def test_a_group_leaves_no_tags_to_its_successor(end):
    rig = Rig(limits={"max_pending_groups": 1})
    rig.give(*PAIR, to=routed(5))
    rig.give(tagged("s:old,c:1,g:1-2-7", FIRST))
    end(rig)
    assert rig.tag(*PAIR, to=routed(6)) == {"c": str(WALL), "s": IP, "g": f"1-2-{MADE_UP}"}


def test_old_tags_go_before_those_of_the_arrival_are_read():
    rig = Rig()
    rig.give(tagged("c:1", FIRST))
    rig.now = 1.0
    assert rig.tag(*arrivals("c:5", ""))["c"] == "5"


# Deduplication


def test_tags_source_and_generation_are_no_part_of_the_key():
    rig = Rig()
    assert rig.sentences(ONE, *PAIR, to=routed(0)) == [ONE, *PAIR]
    copies = [tagged("s:b,c:5", text) for text in (ONE, SECOND, FIRST)]
    assert rig.give(*copies, to=routed(0, generation=1), peer="b", source="udp:b") == []


def test_a_group_that_shares_a_fragment_with_another_passes_whole():
    other = sentence("2,2,1,A,other,0")
    assert Rig().sentences(*PAIR, FIRST, other) == [*PAIR, FIRST, other]


def test_each_target_has_its_own_history_and_global_another():
    rig = Rig()
    assert rig.targets(*PAIR, to=routed(1)) == [(1,)] * 2
    assert rig.targets(*PAIR, *PAIR, to=routed(2, 1, 0)) == [(2, 0)] * 2
    assert rig.targets(*PAIR, to=everyone(0, 1)) == [(0, 1)] * 2
    assert rig.targets(*PAIR, to=everyone(3)) == []


def test_a_history_follows_its_destination_to_a_new_id():
    rig = Rig([TargetPolicy("a")])
    rig.give(ONE, to=routed(0))
    rig.processor.set_policies([TargetPolicy("b"), TargetPolicy("a")])
    assert rig.targets(ONE, to=routed(0, 1)) == [(0,)]


@pytest.mark.parametrize("policies", [[], [TargetPolicy("a", tags=False)]])
def test_no_targets_means_one_thing_globally_and_another_when_routed(policies):
    rig = Rig(policies)
    assert rig.give(ONE, to=routed()) == []
    assert rig.processor.deduplicator.stats().accepted == 0
    assert rig.targets(ONE, ONE, to=everyone()) == [()]


@pytest.mark.parametrize(
    ("copy", "same_payload"),
    [
        ([sentence("1,1,,A,onetwo,0", "BSVDM")], True),
        ([sentence("1,1,4,B,onetwo,0")], True),
        (PAIR, True),
        ([OWN], False),
        ([FIRST, sentence("2,2,1,A,other,0")], False),
    ],
)
@pytest.mark.parametrize("key", ["sentence", "payload"])
def test_the_payload_key_merges_what_the_sentence_key_does_not(key, copy, same_payload):
    merged = same_payload and key == "payload"
    assert Rig(dedup_key=key).sentences(ONE, *copy) == [ONE, *([] if merged else copy)]


def test_cleanup_and_reset_reach_the_deduplicator():
    rig = Rig()
    rig.give(ONE)
    rig.processor.reset()
    assert rig.sentences(ONE) == [ONE]
    rig.now = 30
    rig.processor.cleanup_expired()
    assert rig.processor.deduplicator.stats().current_entries == 0


# Checksums and forms


def test_checksums_are_verified_only_on_request_and_before_assembly():
    assert Rig().sentences(WRONG) == [WRONG]
    lower = sentence("1,1,,A,x,0").replace(b"*5E", b"*5e")
    assert lower.endswith(b"*5e")
    spoilt = FIRST.replace(b"one", b"bad")
    rig = Rig(verify_checksums=True)
    assert rig.sentences(WRONG, FIRST, spoilt + SECOND, lower) == [*PAIR, lower]


def test_each_form_is_built_once_with_its_fragments_back_to_back():
    rig = Rig(
        [
            TargetPolicy(0, tags=False),
            TargetPolicy(1),
            TargetPolicy(2, tags=False, own_ship="drop"),
            TargetPolicy(3, own_ship="as_vdm"),
        ]
    )
    assert rig.give(*PAIR, to=everyone(0, 1, 2, 3)) == [
        *((text + b"\r\n", (0, 2)) for text in PAIR),
        *Rig().give(*PAIR, to=everyone(1, 3)),
    ]


@pytest.mark.parametrize("fields", [["1,1,,A,x,0"], ["2,1,1,A,x,0", "2,2,1,A,y,0"]])
def test_own_ship_is_kept_dropped_or_rewritten_after_deduplication(fields):
    policies = [TargetPolicy(rule, own_ship=rule) for rule in ("keep", "drop", "as_vdm")]
    own, plain = [sentence(f, "AIVDO") for f in fields], [sentence(f) for f in fields]
    assert Rig(policies).give(*own, *own, to=routed(0, 1, 2)) == [
        *Rig().give(*own, to=routed(0)),
        *Rig().give(*plain, to=routed(2)),
    ]
    assert [policy.tally.drops for policy in policies] == [{}, {"own_ship": 1}, {}]


def test_rewriting_own_ship_leaves_a_vdm_fragment_alone():
    rig = Rig([TargetPolicy(0, own_ship="as_vdm")])
    assert rig.sentences(sentence("2,1,1,A,one,0", "AIVDO"), SECOND) == [*PAIR]


def test_rewriting_own_ship_does_not_mend_a_wrong_checksum():
    rig = Rig([TargetPolicy(0, own_ship="as_vdm")])
    assert rig.sentences(OWN.replace(b"two", b"bad")) == [WRONG]


# Counting


@pytest.mark.parametrize(
    ("payloads", "drops"),
    [
        ([ONE, *PAIR], {}),
        ([b"$GPGGA,1*00"], {"not_ais": 1}),
        ([WRONG, WRONG * 2], {"bad_checksum": 3}),
        ([sentence("1,2,,A,x,0"), sentence("1,1,,A,x")], {"malformed": 2}),
        ([sentence("3,1,,A,x,0")], {"too_many_fragments": 1}),
        ([FIRST, FIRST], {"repeated_fragment": 1}),
        ([FIRST, sentence("2,1,1,A,x,0")], {"conflicting_fragment": 1, "incomplete_group": 1}),
        ([FIRST, sentence("2,1,2,A,x,0")], {"incomplete_group": 1}),
    ],
)
def test_every_drop_is_counted_by_reason(payloads, drops):
    limits = {"max_fragments_per_group": 2, "max_pending_groups": 1}
    rig = Rig(limits=limits, verify_checksums=True)
    rig.tally.parent = Tally()
    rig.give(*payloads)
    assert rig.tally.drops == rig.tally.parent.drops == drops


def test_a_lost_group_counts_for_the_source_that_began_it():
    rig = Rig()
    rig.give(FIRST)
    began, rig.tally, rig.now = rig.tally, Tally(), 1.0
    rig.give(FIRST, peer="other")
    assert (began.drops, rig.tally.drops) == ({"incomplete_group": 1}, {})
    rig.now = 2.0
    rig.processor.cleanup_expired()
    assert rig.tally.drops == {"incomplete_group": 1}


@pytest.mark.parametrize("to", [everyone(0, 1), routed(0, 1)])
def test_every_message_is_first_a_duplicate_or_unrouted(to):
    rig = Rig()
    rig.give(ONE, OTHER, OWN, *PAIR, ONE, *PAIR, to=to)
    rig.give(*PAIR, to=routed())
    assert rig.tally.totals == {"messages": 7, "first": 4, "duplicates": 2}
    assert (rig.tally.drops, rig.processor.messages) == ({"no_route": 1}, 7)


# Properties

OPTIONS = st.fixed_dictionaries(
    {
        "station_id": st.sampled_from([None, "mix 1"]),
        "verify_checksums": st.booleans(),
        "g_always_tag_single": st.booleans(),
        "dedup_key": st.sampled_from(["sentence", "payload"]),
    }
)
LINE = re.compile(rb"\\[\w:,-]+\*[0-9A-F]{2}\\(![ -~]+)\r\n")


@given(st.permutations(range(1, 6)), st.booleans())
def test_any_fragment_order_gives_the_same_lines(order, one_frame):
    def parts(ordinals):
        fields = "s:a,c:{0},g:{0}-5-7"
        return [tagged(fields.format(n), sentence(f"5,{n},1,A,x{n},0")) for n in ordinals]

    lines = Rig().give(*([b"".join(parts(order))] if one_frame else parts(order)))
    assert len(lines) == 5
    assert lines == Rig().give(*parts(range(1, 6)))


PIECES = [ONE, OWN, *PAIR, b"!AIVDM,", b"\\", b"\\s:", b",c:", b",g:1-2-", b"1,", b"*00", b"\r\n"]
NOISE = st.lists(st.binary(max_size=4) | st.sampled_from(PIECES), max_size=20).map(b"".join)


@given(st.lists(NOISE, max_size=6), OPTIONS)
def test_any_bytes_give_only_clean_lines_and_leave_the_processor_working(payloads, options):
    rig = Rig(**options)
    for line, _ in rig.give(*payloads):
        assert LINE.fullmatch(line)[1] in b"".join(payloads)
    assert rig.sentences(OTHER) == [OTHER]


NEARLY_LONE = st.builds(
    lambda talker, head, rest, spoil, end: sentence(head + rest, talker).replace(spoil, b"z") + end,
    st.sampled_from(["AIVDM", "AIVDM", "AIVDO", "--VDM", "A,VDM", "AIVDX"]),
    st.sampled_from(["1,1,"] * 4 + ["01,1,", "2,1,", "1,2,"]),
    st.sampled_from([",A,x,0", "1,B,x,0", ",,,", ",A,y,0,1", ",A,x", ",A,$,0", ",A,é,0"]),
    st.sampled_from([b"x", b"none"]),
    st.sampled_from([b"", b"\r\n", b"\n", b"\r", OTHER]),
)
SNAPSHOTS = st.sampled_from([everyone(0, 1), everyone(), routed(1), routed(0, 1), routed()])


@given(st.lists(st.tuples(NEARLY_LONE, SNAPSHOTS), min_size=10), OPTIONS, st.booleans())
def test_the_shortcut_for_a_lone_single_changes_nothing(steps, options, plain):
    def results():
        policies = [TargetPolicy(0, False, "as_vdm"), TargetPolicy(1, own_ship="drop")]
        rig, outputs = Rig([] if plain else policies, **options), []
        for payload, snapshot in [(FIRST, everyone()), (ONE, everyone(0)), *steps]:
            rig.now += 4
            outputs.append(rig.give(payload, to=snapshot))
        processor, tallies = rig.processor, [rig.tally, policies[1].tally]
        stats = processor.messages, processor.assembler.stats(), processor.deduplicator.stats()
        return outputs, [(tally.totals, tally.drops) for tally in tallies], stats

    assert LONE_SINGLE.fullmatch(ONE)
    with patch("aismixer.core.processor.LONE_SINGLE", re.compile(rb"(?!)")):
        general = results()
    assert results() == general
