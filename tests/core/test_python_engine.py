import re
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.core import (
    DeduplicationMode,
    ProcessorOptions,
)
from aismixer.core.engine import Batch
from aismixer.core.plan import Plan, Routes
from aismixer.nmea.sentence import LONE_SINGLE
from tests.core.support import (
    FIRST,
    HEARD,
    IP,
    MADE_UP,
    ONE,
    OTHER,
    OWN,
    PAIR,
    SECOND,
    WRONG,
    EngineDriver,
    arrivals,
    everyone,
    frame_of,
    routed,
    tagged,
)
from tests.support.ais import sentence

# TAG s and g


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
    driver = EngineDriver(station_id=station_id)
    assert driver.tag(*early, tagged(opening, b"\r\n") + last, alias=alias)["s"] == label


@pytest.mark.parametrize(
    ("name", "label"),
    [(" a b-c ", "a_b_c"), ("Варна1", "_____1"), ("  0123456789abcdefg", "0123456789abcde")],
)
def test_a_label_is_trimmed_made_safe_and_cut(name, label):
    assert EngineDriver(station_id=name).tag(ONE)["s"] == label
    assert EngineDriver().tag(ONE, alias=name)["s"] == label
    assert EngineDriver().tag(tagged(f"s:{name}", ONE))["s"] == label
    assert EngineDriver().tag(tagged(f"s:{name}", b"\n" + ONE))["s"] == label
    assert EngineDriver().tag(*arrivals(f"s:{name},g:1-2-1", ""))["s"] == label


def test_an_opening_block_labels_its_own_frame_only():
    assert EngineDriver().tag(tagged("s:open", b"\n" + ONE), OTHER)["s"] == IP


@pytest.mark.parametrize(
    ("always", "preserve", "group"),
    [(False, True, None), (True, True, "1-1-7"), (True, False, f"1-1-{MADE_UP}")],
)
def test_a_single_has_a_group_only_on_request(always, preserve, group):
    driver = EngineDriver(g_always_tag_single=always, g_preserve_ingress_gid=preserve)
    assert driver.tag(tagged("g:2-3-7", ONE)).get("g") == group


# Deduplication and checksums


def test_tags_source_and_generation_are_no_part_of_the_key():
    driver = EngineDriver()
    assert driver.sentences(ONE, *PAIR, to=routed(0)) == [ONE, *PAIR]
    copies = [tagged("s:b,c:5", text) for text in (ONE, SECOND, FIRST)]
    assert driver.give(*copies, to=routed(0, generation=1), peer="b", source="udp:b") == []


def test_a_group_that_shares_a_fragment_with_another_passes_whole():
    other = sentence("2,2,1,A,other,0")
    assert EngineDriver().sentences(*PAIR, FIRST, other) == [*PAIR, FIRST, other]


def test_each_target_has_its_own_history_and_global_another():
    driver = EngineDriver()
    assert driver.targets(*PAIR, to=routed(1)) == [(1,)] * 2
    assert driver.targets(*PAIR, *PAIR, to=routed(2, 1, 0)) == [(2, 0)] * 2
    assert driver.targets(*PAIR, to=everyone(0, 1)) == [(0, 1)] * 2
    assert driver.targets(*PAIR, to=everyone(3)) == []


def test_a_history_follows_its_destination_to_a_new_id():
    driver, old, new = EngineDriver(), 10, 11
    driver.scopes = {0: old}
    driver.give(ONE, to=routed(0))
    driver.scopes = {0: new, 1: old}
    assert driver.targets(ONE, to=routed(0, 1)) == [(0,)]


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
    assert EngineDriver(dedup_key=key).sentences(ONE, *copy) == [ONE, *([] if merged else copy)]


def test_checksums_are_verified_only_on_request_and_before_assembly():
    assert EngineDriver().sentences(WRONG) == [WRONG]
    lower = sentence("1,1,,A,x,0").replace(b"*5E", b"*5e")
    assert lower.endswith(b"*5e")
    spoilt = FIRST.replace(b"one", b"bad")
    driver = EngineDriver(verify_checksums=True)
    assert driver.sentences(WRONG, FIRST, spoilt + SECOND, lower) == [*PAIR, lower]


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
    driver = EngineDriver(limits=limits, verify_checksums=True)
    driver.give(*payloads)
    assert driver.counts["udp:a"].drops == driver.input_counters.drops == drops


def test_a_lost_group_counts_for_the_source_that_began_it():
    driver = EngineDriver()
    began, other = driver.counts["udp:a"], driver.counts["udp:b"]
    driver.give(FIRST)
    driver.clock.now = 1.0
    driver.give(FIRST, peer="other", source="udp:b")
    assert (began.drops, other.drops) == ({"incomplete_group": 1}, {})
    driver.clock.now = 2.0
    driver.expire()
    assert other.drops == {"incomplete_group": 1}


@pytest.mark.parametrize("to", [everyone(0, 1), routed(0, 1)])
def test_every_message_is_first_a_duplicate_or_unrouted(to):
    driver = EngineDriver()
    driver.give(ONE, OTHER, OWN, *PAIR, ONE, *PAIR, to=to)
    driver.give(*PAIR, to=routed())
    assert driver.counts["udp:a"].totals == {"messages": 7, "first": 4, "duplicates": 2}
    assert driver.counts["udp:a"].drops == {"no_route": 1}


def test_each_source_in_a_batch_has_its_own_routes_and_counts():
    routes = Routes(0, DeduplicationMode.PER_TARGET, {"udp:a": (0,), "udp:*": (0, 1), "*": ()})
    frames = [frame_of(ONE, source=source) for source in ("udp:a", "udp:b", "tcp:c", "udp:a")]
    result = EngineDriver().engine.process(Batch(frames, HEARD), Plan(ProcessorOptions(), routes))
    assert [(m.source, to) for m, to in result.deliveries] == [("udp:a", (0,)), ("udp:b", (1,))]
    assert {name: (counts.totals, counts.drops) for name, counts in result.counts.items()} == {
        "udp:a": ({"messages": 2, "first": 1, "duplicates": 1}, {}),
        "udp:b": ({"messages": 1, "first": 1}, {}),
        "tcp:c": ({"messages": 1}, {"no_route": 1}),
    }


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


PIECES = [ONE, OWN, *PAIR, b"!AIVDM,", b"\\", b"\\s:", b",c:", b",g:1-2-", b"1,", b"*00", b"\r\n"]
NOISE = st.lists(st.binary(max_size=4) | st.sampled_from(PIECES), max_size=20).map(b"".join)


@given(st.lists(NOISE, max_size=6), OPTIONS)
def test_any_bytes_give_only_clean_lines_and_leave_the_engine_working(payloads, options):
    driver = EngineDriver(**options)
    for line, _ in driver.give(*payloads):
        assert LINE.fullmatch(line)[1] in b"".join(payloads)
    assert driver.sentences(OTHER) == [OTHER]


NEARLY_LONE = st.builds(
    lambda talker, head, rest, spoil, end: sentence(head + rest, talker).replace(spoil, b"z") + end,
    st.sampled_from(["AIVDM", "AIVDM", "AIVDO", "--VDM", "A,VDM", "AIVDX"]),
    st.sampled_from(["1,1,"] * 4 + ["01,1,", "2,1,", "1,2,"]),
    st.sampled_from([",A,x,0", "1,B,x,0", ",,,", ",A,y,0,1", ",A,x", ",A,$,0", ",A,é,0"]),
    st.sampled_from([b"x", b"none"]),
    st.sampled_from([b"", b"\r\n", b"\n", b"\r", OTHER]),
)
SNAPSHOTS = st.sampled_from([everyone(0, 1), everyone(), routed(1), routed(0, 1), routed()])


def counts_and_stats(driver):
    counts = {name: (counts.totals, counts.drops) for name, counts in driver.counts.items()}
    return counts, driver.engine.stats()


@given(st.lists(st.tuples(NEARLY_LONE, SNAPSHOTS), min_size=10), OPTIONS)
def test_the_shortcut_for_a_lone_single_changes_nothing(steps, options):
    """Forms and filters see only the message, so equal messages give equal lines in any form."""

    def results():
        driver, deliveries = EngineDriver(**options), []
        for payload, snapshot in [(FIRST, everyone()), (ONE, everyone(0)), *steps]:
            driver.clock.advance(4)
            deliveries.append(driver.deliveries(payload, to=snapshot))
        return deliveries, counts_and_stats(driver)

    assert LONE_SINGLE.fullmatch(ONE)
    with patch("aismixer.core.python_engine.LONE_SINGLE", re.compile(rb"(?!)")):
        general = results()
    assert results() == general


FRAMES = st.builds(
    frame_of,
    st.sampled_from([ONE, OWN, *PAIR]) | NOISE | NEARLY_LONE,
    st.sampled_from("ab"),
    st.sampled_from(["udp:a", "udpsec:b"]),
)


@given(st.lists(FRAMES, min_size=2, max_size=12), SNAPSHOTS, OPTIONS)
def test_a_batch_gives_the_same_as_its_frames_one_by_one(frames, snapshot, options):
    together, apart = EngineDriver(**options), EngineDriver(**options)
    one_by_one = [each for f in frames for each in apart.process(Batch([f], HEARD), snapshot)]
    assert together.process(Batch(frames, HEARD), snapshot) == one_by_one
    assert counts_and_stats(together) == counts_and_stats(apart)
