import inspect
from collections import Counter
from itertools import chain, permutations
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.core import (
    AIVDMAssembler,
    DeduplicationMode,
    IngressFrame,
    ProcessingSnapshot,
    PythonDataPlaneProcessor,
    scan,
)
from aismixer.core import AssemblyStatus as Status
from aismixer.core.guarded_assembler import MAX_PEERS, MAX_RIVALS, GuardedAssembler
from tests.support.ais import sentence

SPLICED_GROUPS = [
    r"\g:2-2-15*59\!AIVDM,2,2,4,A,C@QD`4E@FH3RCQ@,2*6A",
    r"\g:1-2-16,s:south*49\!AIVDM,2,1,4,A,"
    r"54M9Qt000001ac?3@010huHE800000000000000000000000004hC585,0*00",
    r"\g:2-2-16*5A\!AIVDM,2,2,4,A,j0DQ`0QDU2855kh,2*46",
]

# The ways in which peers fill in the sequence id and TAG `g`, given the message's number.
HABITS = {
    "cycling ids": lambda n: {},
    "two channels": lambda n: {"channel": "AB"[n * n // 7 % 2]},
    "unique groups": lambda n: {"group": 5000 + n},
    "unique groups, blank ids": lambda n: {"group": 5000 + n, "seq": ""},
    "groups that copy the id": lambda n: {"group": n % 10},
    "groups that wrap at 100": lambda n: {"group": n % 100},
    "placeholder group": lambda n: {"group": 9999},
    "constant group": lambda n: {"group": 1234},
}


def message(n, *, seq=None, channel="A", kind="5", split=(60, 11), fill=2, **options):
    """The lines of message `n`. Each of them has `n` in its payload, so a splice shows."""
    seq, total, lines = n % 10 if seq is None else seq, len(split), []
    for ordinal, size in enumerate(split, 1):
        payload = f"{kind}{n:05d}".ljust(size, "0")
        fields = f"{total},{ordinal},{seq},{channel},{payload},{fill if ordinal == total else 0}"
        tags = [f"g:{ordinal}-{total}-{options['group']}"] if "group" in options else []
        tags += [f"s:{options['source']}"] if "source" in options else []
        block = f"\\{','.join(tags)}*00\\" if tags else ""
        lines.append(block + sentence(fields, options.get("talker", "AIVDM")).decode())
    return lines


def three_parts(n, **options):
    return message(n, kind="8", split=(43, 43, 9), **options)


def messages(numbers, **options):
    return [line for n in numbers for line in message(n, **options)]


def bare(line):
    return line[line.index("!") :]


def number_of(line):
    return int(bare(line).split(",")[5][1:6])


def frame(line, peer="peer"):
    return IngressFrame(line.encode(), "udp:test", peer, "127.0.0.1")


class Rig:
    """An assembler on a scripted clock, with a ledger that every outcome must agree with."""

    def __init__(self, kind=GuardedAssembler, **limits):
        self.now = 0.0
        self.assembler = kind(clock=lambda: self.now, **limits)
        self.held = {}
        self.closed = set()
        self.delivered = []

    def give(self, line, peer="peer"):
        [parsed] = scan(frame(line, peer))
        outcome = self.assembler.feed_parsed_outcome(parsed)
        if isinstance(self.assembler, GuardedAssembler):
            self._book(outcome, parsed.text)
        if outcome.status is Status.COMPLETE:
            self.delivered.append(outcome.sentences)
        return outcome

    def play(self, lines, interval=1 / 300):
        """The number of each message that comes out, or "spliced"."""
        self.delivered.clear()
        for line in lines:
            self.now += interval
            self.give(line)
        numbers = [set(map(number_of, sentences)) for sentences in self.delivered]
        return [each.pop() if len(each) == 1 else "spliced" for each in numbers]

    def close(self, keys):
        self.closed.update(keys)
        return [text for key in keys for text in self.held.pop(key)]

    def _book(self, outcome, text):
        status, sentences, key, discarded = outcome
        self.close(discarded)
        assert status is not Status.CONFLICT
        assert key not in self.closed
        if status in (Status.PENDING, Status.COMPLETE):
            self.held.setdefault(key, []).append(text)
        if status is Status.COMPLETE:
            assert sorted(self.close([key])) == sorted(sentences)
        elif key is not None:
            assert text in self.held[key]
        stats = self.assembler.stats()
        assert stats.current_groups == len(self.held)
        assert stats.current_fragments == sum(map(len, self.held.values()))


def play(*lines):
    return Rig().play(lines)


def lose(lines, rate, seed):
    random = Random(seed)
    return [line for line in lines if random.random() >= rate]


def whole(lines, total=2):
    """The numbers of the messages that have all their fragments among `lines`."""
    return sorted(n for n, count in Counter(map(number_of, set(lines))).items() if count == total)


def stream(habit, make=message):
    return [line for n in range(300) for line in make(n, **HABITS[habit](n))]


# Loss


def test_the_contract_splices_what_follows_one_lost_datagram():
    assert Rig(AIVDMAssembler).play(stream("cycling ids")[1:]).count("spliced") == 29


@pytest.mark.parametrize("habit", HABITS)
def test_one_lost_datagram_costs_one_message(habit):
    assert play(*stream(habit)[1:]) == list(range(1, 300))


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize(("make", "total"), [(message, 2), (three_parts, 3)])
def test_at_5_percent_loss_exactly_the_whole_messages_come_out(habit, make, total):
    sent = stream(habit, make)
    for seed in range(30 if habit == "cycling ids" else 3):
        arrived = lose(sent, 0.05, seed)
        assert play(*arrived) == whole(arrived, total), seed


def test_the_processor_joins_by_tag_group():
    rig = Rig()
    processor = PythonDataPlaneProcessor(assembler=rig.assembler, wall_clock=lambda: 7)
    snapshot = ProcessingSnapshot(0, DeduplicationMode.GLOBAL, (0,))
    batches = [processor.process(frame(line), snapshot) for line in SPLICED_GROUPS]
    lines = [output.message.decode().strip() for batch in batches for output in batch.outputs]
    assert list(map(bare, lines)) == list(map(bare, SPLICED_GROUPS[1:]))
    assert lines[0].startswith(r"\c:7,s:south,g:1-2-16*")


@pytest.mark.parametrize("options", [{"seq": ""}, {"seq": "", "group": 9999}])
def test_blank_ids_leave_it_to_the_order(options):
    assert play(*messages(range(3), **options)[1:]) == [1, 2]
    assert play(message(0, **options)[0], *message(1, **options)) == [1]


@pytest.mark.parametrize("options", [{"seq": 1}, {"seq": "", "group": 1}])
def test_an_id_that_never_changes_leaves_it_to_the_order(options):
    lines = messages(range(4), **options)
    del lines[2]
    assert play(*lines) == [0, 2, 3]


def test_a_head_does_not_wait_for_the_next_use_of_its_id():
    assert play(message(0)[0], *messages(range(1, 10)), message(10)[1]) == list(range(1, 10))


def test_a_short_cycle_of_ids_is_learnt():
    lines = [line for n in range(50) for line in message(n, seq=n % 4)]
    arrived = [line for line in lines if line not in (lines[81], lines[88])]
    assert play(*arrived) == whole(arrived)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"seq": 1}, {"seq": 2}),
        ({"channel": "A"}, {"channel": "B"}),
        ({"group": 7}, {"group": 8}),
        ({"source": "north"}, {"source": "south"}),
        ({"talker": "AIVDM"}, {"talker": "BSVDM"}),
        ({"talker": "AIVDM"}, {"talker": "AIVDO"}),
        ({"split": (60, 11)}, {"split": (56, 15)}),
    ],
)
def test_a_lost_tail_and_then_a_lost_head_are_kept_apart_by_any_difference(first, second):
    assert play(message(0, **{"seq": ""} | first)[0], message(1, **{"seq": ""} | second)[1]) == []


def test_with_no_difference_they_cannot_be_told_apart():
    assert play(message(0, seq="")[0], message(1, seq="")[1]) == ["spliced"]


def test_a_second_middle_fragment_ends_the_group():
    assert play(*three_parts(0, seq="")[:2], *three_parts(1, seq="")[1:]) == []


# Order


@pytest.mark.parametrize("options", [{}, {"group": 9999}, {"seq": "", "group": 12}])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_fragments_with_a_telling_id_may_come_in_any_order(options, order):
    lines = three_parts(0, **options)
    rig = Rig()
    assert rig.play([lines[n] for n in order]) == [0]
    assert rig.delivered == [tuple(map(bare, lines))]


def test_fragments_with_no_telling_id_must_come_in_order():
    assert play(*reversed(message(0, seq=""))) == []


def test_trust_returns_to_ids_that_have_stopped_repeating():
    rig = Rig()
    rig.play(messages([0, 10]))
    backwards = [line for n in range(11, 60) for line in reversed(message(n))]
    assert rig.play(backwards)[-30:] == list(range(30, 60))


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("seed", range(3))
def test_loss_copies_and_reordering_together_spoil_nothing(habit, seed):
    random = Random(seed)
    arrived = lose(stream(habit), 0.05, seed)
    timed = [
        (place + random.uniform(0, 4), line)
        for place, line in enumerate(arrived)
        for _ in range(2 if random.random() < 0.1 else 1)
    ]
    assert set(play(*[line for _, line in sorted(timed)])) == set(whole(arrived))


def test_unique_group_ids_survive_a_thorough_shuffle():
    lines = stream("unique groups")[:200]
    Random(1).shuffle(lines)
    assert sorted(play(*lines)) == list(range(100))


def test_ten_heads_may_come_before_their_tails():
    heads, tails = zip(*map(message, range(10)), strict=True)
    assert play(*heads, *tails) == list(range(10))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"channel": "A"}, {"channel": "B"}),
        ({"group": 7}, {"group": 8}),
        ({"group": 7}, {}),
        ({}, {"group": 7}),
        ({"group": 9999, "source": "north"}, {"group": 9999, "source": "south"}),
        ({"talker": "ABVDM"}, {"talker": "BSVDM"}),
    ],
)
@pytest.mark.parametrize("seq", ["", 3])
def test_messages_that_differ_may_interleave_under_one_id(first, second, seq):
    one, two = message(0, seq=seq, **first), message(1, seq=seq, **second)
    assert play(one[0], two[0], one[1], two[1]) == [0, 1]
    assert play(one[0], two[0], two[1], one[1]) == [1, 0]


def test_merged_receivers_may_jump_about_in_their_ids():
    random = Random(2)
    lines = []
    for n in range(0, 300, 3):
        outer, *inner = (
            message(n + k, seq=seq) for k, seq in enumerate(random.sample(range(10), 3))
        )
        lines += [outer[0], *chain(*inner), outer[1]]
    assert sorted(play(*lines)) == list(range(300))


def test_a_feed_may_tag_only_its_heads():
    heads = [message(n, seq="", group=50 + n)[0] for n in range(3)]
    tails = [message(n, seq="")[1] for n in range(3)]
    assert play(heads[0], heads[1], tails[1], tails[2]) == [1]


# Copies


def test_a_copy_of_a_fragment_is_a_duplicate_before_and_after_delivery():
    rig, (head, tail) = Rig(), message(0)
    key = rig.give(head).group_key
    assert rig.give(head) == (Status.DUPLICATE, (), key, ())
    assert rig.give(tail).status is Status.COMPLETE
    assert rig.give(tail) == (Status.DUPLICATE, (), None, ())


def test_a_whole_copy_is_left_to_the_deduplicator():
    assert play(*message(0), *message(0), *message(0)) == [0, 0, 0]


def test_a_late_copy_of_a_head_neither_ends_nor_joins_the_next_message():
    one, two = message(0, seq=""), message(1, seq="")
    assert play(*one, two[0], one[0], two[1]) == [0, 1]


def test_a_copy_of_a_head_takes_only_its_own_tail():
    one, two = message(0, seq=""), message(1, seq="")
    assert play(*one, *two, one[0], two[1]) == [0, 1]


def test_a_ship_may_later_send_the_same_head_with_a_new_tail():
    rig, (head, tail) = Rig(), message(0, seq="")
    rig.play([head, tail])
    rig.now += 360
    rig.play([*message(1, seq=""), head, message(2, seq="")[1]])
    assert len(rig.delivered) == 2


def test_different_ships_may_have_the_same_tail():
    rig, tail = Rig(), message(0, seq="")[1]
    rig.play([line for n in range(5) for line in (message(n, seq="")[0], tail)])
    assert len(rig.delivered) == 5


# Lengths


@pytest.mark.parametrize(("tail", "fill"), [(10, 0), (11, 0), (11, 4), (12, 2), (11, ""), (11, 9)])
def test_a_slightly_wrong_length_is_delivered(tail, fill):
    assert play(*message(0, split=(60, tail), fill=fill)) == [0]


def test_an_unknown_type_may_have_any_length():
    assert play(*message(0, kind="w", split=(200, 200))) == [0]


def test_a_tail_of_the_wrong_length_leaves_the_head_waiting():
    head, tail = message(0, seq=1)
    assert play(head, message(1, seq=1, split=(43, 28))[1], tail) == [0]


# Bounds and bookkeeping


def test_it_is_built_like_the_contract_assembler():
    guarded, contract = map(inspect.signature, (GuardedAssembler, AIVDMAssembler))
    assert list(guarded.parameters) == list(contract.parameters)


def test_a_superseded_group_is_reported_beside_the_fragment_that_ended_it():
    rig = Rig()
    old = rig.give(message(0, seq=1)[0])
    new = rig.give(message(1, seq=1)[0])
    assert (new.status, new.discarded_keys) == (Status.PENDING, (old.group_key,))
    assert rig.assembler.stats().conflict == 1


def test_a_group_lives_for_its_ttl():
    assert Rig().play(message(0), interval=0.99) == [0]
    assert Rig().play(message(0), interval=1) == []


def test_limits_may_be_assigned_later():
    rig = Rig()
    rig.assembler.max_fragments_per_group = 2
    rig.assembler.max_pending_groups = 1
    assert rig.give(three_parts(0)[0]) == (Status.LIMIT_EXCEEDED, (), None, ())
    first = rig.give(message(1)[0])
    assert rig.give(message(2)[0]).discarded_keys == (first.group_key,)


def test_groups_under_one_header_are_bounded():
    rig = Rig()
    for n in range(100):
        rig.give(message(n, seq=1, group=n)[0])
    stats = rig.assembler.stats()
    assert (stats.peak_groups, stats.capacity_evicted) == (MAX_RIVALS, 100 - MAX_RIVALS)


def test_histories_are_bounded_and_a_forgotten_peer_still_finishes_its_message():
    rig = Rig()
    rig.give(message(0)[0])
    for n in range(MAX_PEERS + 10):
        for line in message(1):
            rig.give(line, f"other {n}")
    assert len(rig.assembler._histories) == MAX_PEERS
    assert rig.play(message(0)[1:]) == [0]


@st.composite
def any_line(draw):
    options = {
        "seq": draw(st.sampled_from(["", 1])),
        "kind": draw(st.sampled_from("58")),
        "split": draw(st.sampled_from([(71,), (60, 11), (56, 15), (30, 30, 11)])),
    } | draw(st.sampled_from([{}, {}, {"group": 7}, {"group": 8}, {"source": "north"}]))
    return draw(st.sampled_from(message(draw(st.integers(0, 2)), **options)))


@given(
    steps=st.lists(
        st.tuples(any_line(), st.sampled_from([0, 0, 0, 0.6])), min_size=10, max_size=40
    ),
    groups=st.sampled_from([None, 1, 3]),
    size=st.sampled_from([None, 60, 150]),
)
def test_every_fragment_is_accounted_for_once(steps, groups, size):
    rig = Rig(max_pending_groups=groups, max_pending_bytes=size)
    for line, pause in steps:
        rig.now += pause
        rig.give(line)
        assert groups is None or len(rig.held) <= groups
        assert size is None or sum(map(len, chain(*rig.held.values()))) <= size
    rig.now += 0.6
    rig.close(rig.assembler.cleanup_expired())
    rig.close(rig.assembler.reset())
    stats = rig.assembler.stats()
    ended = stats.expired + stats.conflict + stats.capacity_evicted + stats.reset_discarded
    assert len(rig.closed) == stats.complete + ended
    assembler = rig.assembler
    assert not (rig.held or assembler._candidates or assembler._rivals or assembler._histories)
