from dataclasses import FrozenInstanceError, asdict

import pytest

from aismixer.core import Deduplicator


class ClockedDeduplicator(Deduplicator):
    """Its clock stands still, and raises while `now` is None."""

    def __init__(self, **options):
        super().__init__(clock=lambda: self.now + 0, **options)
        self.now = 0.0

    def new(self, keys, at=0.0):
        self.now = at
        return "".join(key for key in keys if self.is_unique(key))

    def counts(self):
        return {name: count for name, count in asdict(self.stats()).items() if count}


def test_an_entry_lives_30_seconds_and_a_repeat_does_not_refresh_it():
    deduplicator = ClockedDeduplicator()
    assert deduplicator.new("aa") == "a"
    assert deduplicator.new("ab", at=29.999) == "b"
    assert deduplicator.new("ab", at=30) == "a"
    assert deduplicator.counts() == {
        "current_entries": 2,
        "peak_entries": 2,
        "accepted": 3,
        "duplicates": 3,
        "expired": 1,
    }


def test_scopes_are_independent():
    deduplicator = ClockedDeduplicator()
    assert [deduplicator.is_unique("a", scope) for scope in (None, 0, 1) * 2] == [True] * 3 + [
        False
    ] * 3


def test_keys_are_compared_whole():
    keys = ["ab", ("a", "b"), ("b", "a"), ("ab", ""), "x" * 500 + "a", "x" * 500 + "b"]
    deduplicator = ClockedDeduplicator()
    assert all(deduplicator.is_unique(key) for key in keys)
    assert not any(deduplicator.is_unique(key) for key in keys)


def test_a_long_key_is_not_kept_whole():
    deduplicator = ClockedDeduplicator()
    deduplicator.is_unique("x" * 60_000)
    assert [len(entry) for entry in deduplicator._live] == [16]


def test_the_oldest_entry_is_evicted_but_not_by_a_duplicate():
    deduplicator = ClockedDeduplicator(max_entries=2)
    assert deduplicator.new("abba") == "ab"
    assert deduplicator.new("cba") == "ca"
    assert (deduplicator.stats().capacity_evicted, deduplicator.stats().peak_entries) == (2, 2)


def test_expiry_comes_before_eviction():
    deduplicator = ClockedDeduplicator(ttl=5, max_entries=2)
    deduplicator.new("a")
    deduplicator.new("b", at=1)
    assert deduplicator.new("cb", at=5) == "c"
    assert (deduplicator.stats().expired, deduplicator.stats().capacity_evicted) == (1, 0)


def test_cleanup_removes_what_has_expired_and_stats_do_not():
    deduplicator = ClockedDeduplicator()
    deduplicator.new("ab")
    deduplicator.now = 30
    assert deduplicator.stats().current_entries == 2
    deduplicator.cleanup_expired()
    assert deduplicator.counts() == {"peak_entries": 2, "accepted": 2, "expired": 2}


def test_reset_forgets_the_keys_and_keeps_the_counters():
    deduplicator = ClockedDeduplicator()
    deduplicator.new("aab")
    deduplicator.now = None
    before = deduplicator.stats()
    deduplicator.reset()
    assert deduplicator.counts() == {"peak_entries": 2, "accepted": 2, "duplicates": 1, "resets": 1}
    assert [deduplicator.new("a", at) for at in (20, 30, 50)] == ["a", "", "a"]
    assert (before.current_entries, before.resets) == (2, 0)
    with pytest.raises(FrozenInstanceError):
        before.resets = 1
