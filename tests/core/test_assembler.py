from dataclasses import FrozenInstanceError, asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.core import AIVDMAssembler, AssemblyOutcome, IngressFrame, scan
from aismixer.core import AssemblyStatus as Status


def part(ordinal, total=2, seq="1", channel="A", payload="x"):
    return f"!AIVDM,{total},{ordinal},{seq},{channel},{payload},0*00"


def key(seq="1", total=2):
    return ("peer", seq, "A", total)


SIZE = len(part(1))


class ClockedAssembler(AIVDMAssembler):
    """Its clock stands still, and raises while `now` is None."""

    def __init__(self, **limits):
        super().__init__(clock=lambda: self.now + 0, **limits)
        self.now = 0.0

    def give(self, *args, at=None, **fields):
        self.now = self.now if at is None else at
        return self.feed_outcome("peer", part(*args, **fields))

    def counts(self):
        return {name: count for name, count in asdict(self.stats()).items() if count}


def test_three_outcomes_need_neither_state_nor_clock():
    assembler = ClockedAssembler(max_fragments_per_group=2)
    assert assembler.give(1).status is Status.PENDING
    assembler.now = None
    assert assembler.give(1, 1) == AssemblyOutcome(Status.SINGLE, (part(1, 1),))
    assert assembler.give(3, 2) == AssemblyOutcome(Status.INVALID)
    assert assembler.give(1, 3) == AssemblyOutcome(Status.LIMIT_EXCEEDED)
    stats = assembler.stats()
    assert (stats.single, stats.invalid, stats.limit_exceeded, stats.current_groups) == (1, 1, 1, 1)


def test_a_group_goes_from_pending_to_complete():
    assembler = ClockedAssembler()
    assert assembler.give(2) == (Status.PENDING, (), key(), ())
    assert assembler.give(2) == (Status.DUPLICATE, (), key(), ())
    assert assembler.give(1) == (Status.COMPLETE, (part(1), part(2)), key(), ())
    assert assembler.counts() == {
        "pending": 1,
        "duplicate": 1,
        "complete": 1,
        "peak_groups": 1,
        "peak_fragments": 1,
    }


def test_a_conflict_ends_the_group_and_starts_none():
    assembler = ClockedAssembler()
    assembler.give(1)
    assert assembler.give(1, payload="y") == (Status.CONFLICT, (), key(), (key(),))
    assert assembler.counts() == {
        "pending": 1,
        "conflict": 1,
        "peak_groups": 1,
        "peak_fragments": 1,
    }
    assert assembler.give(2).status is Status.PENDING


@pytest.mark.parametrize(
    ("peer", "other"),
    [
        ("other", part(2)),
        ("peer", part(2, seq="")),
        ("peer", part(2, channel="B")),
        ("peer", part(2, total=3)),
    ],
)
def test_each_part_of_the_key_keeps_groups_apart(peer, other):
    assembler = ClockedAssembler()
    assembler.give(1)
    assembler.feed_outcome(peer, other)
    assert assembler.stats().current_groups == 2


def test_parsed_and_text_entry_points_share_their_groups():
    assembler = ClockedAssembler()
    first, second = part(1, seq=""), part(2, seq="")
    [parsed] = scan(IngressFrame(second.encode(), "udp:a", "peer", "192.0.2.1"))
    assert assembler.feed_parsed_outcome(parsed).group_key == key("")
    assert assembler.feed("peer", first) == [first, second]
    assert assembler.feed("peer", first) is None
    assert assembler.feed("peer", "nonsense") is None


@pytest.mark.parametrize(
    ("at", "status", "discarded"), [(0.999, Status.COMPLETE, ()), (1.0, Status.PENDING, (key(),))]
)
def test_a_group_expires_at_exactly_its_ttl(at, status, discarded):
    assembler = ClockedAssembler()
    assembler.give(1)
    outcome = assembler.give(2, at=at)
    assert (outcome.status, outcome.discarded_keys) == (status, discarded)


@pytest.mark.parametrize(("ordinal", "expired"), [(1, (key(total=3),)), (2, ())])
def test_only_a_new_fragment_refreshes_a_group(ordinal, expired):
    assembler = ClockedAssembler()
    assembler.give(1, 3)
    assembler.give(ordinal, 3, at=0.5)
    assembler.now = 1.0
    assert assembler.cleanup_expired() == expired


@pytest.mark.parametrize(
    ("call", "also"),
    [
        (lambda assembler: assembler.cleanup_expired(), ()),
        (lambda assembler: assembler.give(1).discarded_keys, ()),
        (lambda assembler: assembler.give(2).discarded_keys, ()),
        (lambda assembler: assembler.give(1, seq="2").discarded_keys, ()),
        (lambda assembler: assembler.give(1, payload="y").discarded_keys, (key(),)),
    ],
    ids=["cleanup", "duplicate", "complete", "pending", "conflict"],
)
def test_expired_keys_are_reported_once_and_sorted(call, also):
    assembler = ClockedAssembler()
    for seq, at in [("9", 0), ("8", 0.25), ("1", 0.75)]:
        assembler.give(1, seq=seq, at=at)
    assembler.now = 1.5
    assert call(assembler) == (*also, key("8"), key("9"))
    assert assembler.cleanup_expired() == ()
    assert assembler.stats().expired == 2


def test_the_group_that_progressed_longest_ago_is_evicted():
    assembler = ClockedAssembler(max_pending_groups=2)
    assembler.give(1, 3, "1", at=0.0)
    assembler.give(1, 3, "2", at=0.1)
    assert assembler.give(2, 3, "1", at=0.2).discarded_keys == ()
    assert assembler.give(1, 3, "2", at=0.3).discarded_keys == ()
    assert assembler.give(1, 3, "3", at=0.4).discarded_keys == (key("2", 3),)
    assert (assembler.stats().capacity_evicted, assembler.stats().expired) == (1, 0)


def test_the_key_breaks_a_tie_and_expiry_comes_before_eviction():
    assembler = ClockedAssembler(max_pending_groups=2)
    assembler.give(1, seq="2")
    assembler.give(1, seq="1")
    assert assembler.give(1, seq="3", at=0.5).discarded_keys == (key("1"),)
    assert assembler.give(1, seq="4", at=1.0).discarded_keys == (key("2"),)
    assert (assembler.stats().capacity_evicted, assembler.stats().expired) == (1, 1)


def test_the_byte_limit_evicts_as_many_groups_as_it_must():
    assembler = ClockedAssembler(max_pending_bytes=3 * SIZE)
    assert [assembler.give(1, seq=seq).discarded_keys for seq in "123"] == [(), (), ()]
    assert assembler.give(1, seq="4", payload="xx").discarded_keys == (key("1"), key("2"))
    assert assembler.give(2, seq="4").status is Status.COMPLETE
    assert [assembler.give(1, seq=seq).discarded_keys for seq in "567"] == [(), (), (key("3"),)]


def test_a_fragment_over_the_byte_limit_is_refused_and_evicts_nothing():
    assembler = ClockedAssembler(max_pending_bytes=SIZE)
    assembler.give(1)
    assert assembler.give(1, seq="2", payload="xx") == AssemblyOutcome(Status.LIMIT_EXCEEDED)
    assert assembler.give(2).status is Status.COMPLETE


def test_there_are_no_limits_by_default():
    assembler = ClockedAssembler()
    for seq in range(200):
        assembler.give(1, 1000, seq)
    assert assembler.stats().current_groups == 200


def test_finished_groups_leave_nothing_behind_in_the_age_index():
    assembler = ClockedAssembler()
    assembler.give(1, seq="old")
    for seq in range(500):
        assembler.give(1, seq=seq, at=0.5)
        assembler.give(2, seq=seq)
    assert len(assembler._by_age) < 100
    assembler.now = 1.0
    assert assembler.cleanup_expired() == (key("old"),)


def test_reset_gives_the_keys_and_keeps_the_counters():
    assembler = ClockedAssembler()
    for ordinal, seq in [(1, "2"), (2, "2"), (1, "1")]:
        assembler.give(ordinal, 3, seq)
    assembler.now = None
    before = assembler.stats()
    assert assembler.reset() == (key("1", 3), key("2", 3))
    assert assembler.reset() == ()
    assembler.give(1, at=5.0)
    assert assembler.counts() == {
        "current_groups": 1,
        "current_fragments": 1,
        "peak_groups": 2,
        "peak_fragments": 3,
        "pending": 4,
        "resets": 2,
        "reset_discarded": 2,
    }
    assert (before.current_groups, before.current_fragments, before.resets) == (2, 3, 0)
    with pytest.raises(FrozenInstanceError):
        before.resets = 1


@given(st.permutations([(n, total) for total in (2, 3, 5) for n in range(1, total + 1)]))
def test_interleaved_groups_complete_in_any_order(order):
    assembler = ClockedAssembler()
    messages = [assembler.give(*place).sentences for place in order]
    assert sorted(filter(None, messages)) == [
        tuple(part(n, total) for n in range(1, total + 1)) for total in (2, 3, 5)
    ]


@given(
    st.lists(
        st.tuples(
            st.integers(1, 4),
            st.sampled_from("123"),
            st.sampled_from("xxxy"),
            st.sampled_from([0, 0, 0.25, 1]),
        ),
        min_size=10,
    )
)
def test_outcomes_alone_tell_which_groups_live_and_limits_hold(steps):
    assembler, live = ClockedAssembler(max_pending_groups=2, max_pending_bytes=3 * SIZE), set()
    for ordinal, seq, payload, wait in steps:
        outcome = assembler.give(ordinal, 4, seq, payload=payload, at=assembler.now + wait)
        for gone in outcome.discarded_keys:
            live.remove(gone)
        if outcome.status is Status.PENDING:
            live.add(outcome.group_key)
        elif outcome.status is Status.COMPLETE:
            live.remove(outcome.group_key)
    assert assembler.stats().peak_groups <= 2
    assert assembler.stats().peak_fragments <= 3
    assert set(assembler.reset()) == live
