"""Each rule of SecureState, by exactly the counters that it moves."""

from dataclasses import FrozenInstanceError, asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.udpsec.state import SecureLimits, SecureState, Session


class SmallState(SecureState):
    """Room for two of everything. Each step expires first, as a packet does."""

    def __init__(self):
        super().__init__(
            SecureLimits(max_replay_records=2, max_pending=2, max_active=2, max_nonces=2)
        )

    def step(self, verb, name, now):
        self.expire(now)
        if verb == "hello":
            self.admit_hello(name.encode(), now)
        if verb in ("pend", "join"):
            self.install_pending(name, Session(name, None), now)
        if verb in ("promote", "join") and name in self.pending:
            self.promote(name, now)
        if verb == "touch" and name in self.active:
            self.touch(name, now)
        if verb == "revoke":
            self.revoke(lambda station: station == name)
        session = self.pending.get("a") or self.active.get("a")
        if verb == "nonce" and session and not self.has_nonce(session, name.encode(), now):
            self.admit_nonce(session, name.encode(), 0, now)

    def play(self, steps):
        """Steps are 'verb name time', between commas. Nonces go to the session at a."""
        for verb, name, now in map(str.split, filter(None, steps.split(","))):
            self.step(verb, name, float(now))
        return asdict(self.stats())


RULES = [
    ("", "hello a 0", "replay_accepted current_replay_records peak_replay_records"),
    ("hello a 0, hello b 0", "hello a 59.9", "replay_rejected"),
    ("hello a 0, hello a 59", "wait - 60", "replay_expired -current_replay_records"),
    ("hello a 0, hello b 1", "hello c 2", "replay_accepted replay_capacity_evicted"),
    ("hello a 0, hello b 1, hello c 2", "hello b 3", "replay_rejected"),
    ("hello a 0, hello b 1", "hello c 60", "replay_accepted replay_expired"),
    ("join a 0", "pend a 1", "pending_created current_pending"),
    ("", "pend a 0", "pending_created current_pending peak_pending"),
    ("pend a 0", "wait - 29.9", ""),
    ("join a 0, pend a 0", "wait - 30", "pending_expired -current_pending"),
    (
        "pend a 0, nonce x 29",
        "wait - 30",
        "pending_expired -current_pending nonces_discarded -current_nonces",
    ),
    ("pend a 0, pend b 0", "pend a 1", "pending_created pending_replaced"),
    ("pend a 0, pend a 20", "wait - 49", ""),
    ("join a 0, pend a 0, pend b 1", "pend c 2", "pending_created pending_capacity_evicted"),
    ("pend a 0, pend b 1", "pend c 30", "pending_created pending_expired"),
    ("pend a 0", "revoke a 1", "pending_revoked -current_pending"),
    (
        "pend a 0, nonce x 0",
        "promote a 1",
        "pending_promoted -current_pending current_active peak_active",
    ),
    ("pend a 0, nonce x 0, promote a 1", "nonce x 2", ""),
    (
        "join a 0, join b 0, pend a 1",
        "promote a 1",
        "pending_promoted -current_pending active_replaced",
    ),
    (
        "join a 0, join b 1, pend c 2",
        "promote c 2",
        "pending_promoted -current_pending active_capacity_evicted",
    ),
    (
        "join a 0, join b 1, pend c 299",
        "promote c 300",
        "pending_promoted -current_pending active_expired",
    ),
    ("pend a 0, promote a 20", "wait - 319.9", ""),
    ("join a 0", "wait - 300", "active_expired -current_active"),
    ("join a 0, touch a 299", "wait - 598", ""),
    ("join a 0, touch a 299, wait - 598", "wait - 599", "active_expired -current_active"),
    (
        "join a 0, join b 0, nonce x 0",
        "revoke a 1",
        "active_revoked -current_active nonces_discarded -current_nonces",
    ),
    ("join a 0", "nonce x 0", "nonces_accepted current_nonces peak_nonces"),
    ("join a 0, nonce x 0, pend a 1", "nonce x 1", "nonces_accepted current_nonces peak_nonces"),
    ("join a 0, nonce x 0, nonce y 0", "nonce x 299.9", ""),
    (
        "join a 0, nonce x 0, nonce x 299, touch a 299",
        "nonce x 300",
        "nonces_accepted nonces_expired",
    ),
    ("join a 0, nonce x 0, nonce y 1", "nonce z 2", "nonces_accepted nonces_capacity_evicted"),
    ("join a 0, nonce x 0, nonce y 1, touch a 9", "nonce z 300", "nonces_accepted nonces_expired"),
]


@pytest.mark.parametrize(("before", "step", "moved"), RULES)
def test_a_step_moves_these_counters_by_one_and_no_others(before, step, moved):
    state = SmallState()
    old, new = state.play(before), state.play(step)
    expected = {name.lstrip("-"): -1 if name[0] == "-" else 1 for name in moved.split()}
    assert {name: new[name] - old[name] for name in new if new[name] != old[name]} == expected


def test_the_rules_cover_every_counter():
    covered = {name.lstrip("-") for _, _, moved in RULES for name in moved.split()}
    assert covered == set(asdict(SecureState().stats()))


def test_the_oldest_pending_and_the_least_recently_active_are_evicted():
    state = SmallState()
    state.play("join a 0, join b 1, touch a 2, join c 3, pend d 4, pend e 5, pend d 6, pend f 7")
    assert (list(state.active), list(state.pending)) == (["a", "c"], ["d", "f"])


def test_statistics_are_frozen():
    state = SmallState()
    earlier = state.stats()
    state.play("join a 0")
    assert (earlier.current_active, state.stats().current_active) == (0, 1)
    with pytest.raises(FrozenInstanceError):
        earlier.current_active = 1


VERBS = st.sampled_from(["hello", "pend", "join", "promote", "touch", "revoke", "nonce"])


@given(st.lists(st.tuples(VERBS, st.sampled_from("abc"), st.sampled_from([0, 1, 30, 200]))))
def test_whatever_came_is_still_there_or_left_for_one_reason(steps):
    state, now = SmallState(), 0
    for verb, name, wait in steps:
        now += wait
        state.step(verb, name, now)
    stats = asdict(state.stats())
    for kind, came, current in [
        ("replay", "replay_accepted", "current_replay_records"),
        ("pending", "pending_created", "current_pending"),
        ("active", "pending_promoted", "current_active"),
        ("nonces", "nonces_accepted", "current_nonces"),
    ]:
        reasons = ["expired", "capacity_evicted", "replaced", "promoted", "revoked", "discarded"]
        assert stats[came] == stats[current] + sum(stats.get(f"{kind}_{r}", 0) for r in reasons)
    assert all(now - session.touched < 300 for session in state.active.values())
    assert all(now - session.touched < 30 for session in state.pending.values())
