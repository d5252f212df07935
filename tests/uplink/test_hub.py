"""A hub's session, with the test speaking for the station; and the sharing out of grants."""

import math

import pytest

from aismixer.uplink import frames
from aismixer.uplink.grants import LAPSE_AFTER, MAX_GRANTED, Grants
from aismixer.uplink.hub import MAX_WAITING_SPANS, HubSession
from aismixer.uplink.packing import ProtocolError
from aismixer.uplink.spans import Span
from tests.uplink.support import Peer, batch

HELLO, NOTHING = frames.Hello(1, "pier", "2.0", 1, 0), frames.Ack(True, [])
LIVE, BACKLOG = frames.Live(0, batch(1, 0, 1)), frames.Backlog(0, batch(1, 0, 1))
STATUS = frames.Status([], "", 0, 0, 0, 0, 0)
AFTER_A_WELCOME = [LIVE, BACKLOG, STATUS, frames.Ping(0, 1), frames.Offer(1), frames.Leaving()]


class Bench:
    def __init__(self, is_welcome=True):
        self.session, self.station = HubSession(0), Peer()
        if is_welcome:
            assert self.give(0, HELLO) == [HELLO]
            self.session.welcome(1.5, True, True)
            assert self.poll(0) == [frames.Welcome(1, 1500, True, True)]

    def give(self, now, *said):
        self.session.feed(self.station.says(*said))
        return list(iter(lambda: self.session.next_event(now), None))

    def poll(self, now, safe_before=math.inf, is_keeping=True):
        return self.station.hears(self.session.poll(now, safe_before, is_keeping))

    def offset(self, now, clock):
        (arrival,) = self.give(now, LIVE._replace(clock=1000 * clock))
        return arrival.offset


@pytest.mark.parametrize("before", [[], [HELLO]])
@pytest.mark.parametrize("frame", AFTER_A_WELCOME)
def test_nothing_is_taken_before_the_welcome(before, frame):
    with pytest.raises(ProtocolError):
        Bench(is_welcome=False).give(0, *before, frame)


@pytest.mark.parametrize("frame", AFTER_A_WELCOME)
def test_nothing_is_taken_after_a_refusal(frame):
    bench = Bench()
    bench.session.ready()
    bench.session.refuse("unknown_station")
    with pytest.raises(ProtocolError):
        bench.give(0, frame)


@pytest.mark.parametrize("frame", [HELLO, BACKLOG, NOTHING, frames.TellClock(0), frames.Ready()])
def test_a_frame_out_of_turn_is_refused(frame):
    with pytest.raises(ProtocolError):
        Bench().give(0, frame)


def test_a_grant_is_good_for_one_batch():
    bench = Bench()
    bench.session.ready()
    assert [arrival.is_backlog for arrival in bench.give(0, LIVE, BACKLOG)] == [False, True]
    with pytest.raises(ProtocolError):
        bench.give(0, BACKLOG)


def test_only_what_is_safe_is_acknowledged_and_not_too_often():
    bench = Bench()
    for now in range(3):
        bench.session.taken(Span(1, now, now + 1), now)
    assert bench.poll(3) == bench.poll(4, safe_before=0) == []
    assert bench.poll(4, safe_before=2) == [frames.Ack(True, [Span(1, 0, 2)])]
    assert (bench.poll(5), bench.session.owes_acknowledgements) == ([], True)
    bench.give(5, frames.Leaving())
    assert bench.poll(5) == [frames.Ack(True, [Span(1, 2, 3)])]


def test_part_of_a_frame_is_answered_and_keeps_the_station():
    bench = Bench()
    bench.session.feed(bench.station.says(LIVE)[:5])
    assert bench.session.next_event(20) is None
    assert (bench.poll(24), bench.poll(24.5), bench.poll(60)) == ([], [NOTHING], [])
    assert bench.session.overdue_at == 35


def test_a_ping_is_answered_at_once_and_its_promise_is_kept():
    bench = Bench()
    bench.give(1, frames.Ping(1000, 30))
    assert bench.poll(1, is_keeping=False) == [frames.Ack(False, [])]
    bench.session.feed(b"")
    assert (bench.session.next_event(40), bench.session.overdue_at) == (None, 46)


def test_what_was_not_taken_is_asked_for_once_the_hub_keeps_again():
    bench = Bench()
    bench.session.not_taken()
    assert bench.poll(1, is_keeping=False) == []
    assert [type(frame) for frame in bench.poll(2)] == [frames.Ack, frames.Again]
    assert bench.poll(3) == []


def test_the_wait_for_a_hanging_disk_is_bounded_and_loses_nothing():
    bench, spans = Bench(), [Span(1, 2 * n, 2 * n + 1) for n in range(MAX_WAITING_SPANS + 9)]
    for span in spans:
        bench.session.taken(span, 0)
    assert bench.poll(4, safe_before=0) == []
    *acks, last = bench.poll(5)
    assert [span for ack in acks for span in ack.spans] == spans[:MAX_WAITING_SPANS]
    assert isinstance(last, frames.Again)


def test_a_frame_that_was_held_up_keeps_its_age_even_after_the_hub_has_asked():
    bench = Bench()
    assert bench.offset(30, clock=1) == pytest.approx(0, abs=0.02)
    assert [type(frame) for frame in bench.poll(35)] == [frames.Ack, frames.AskClock]
    bench.offset(40, clock=11)
    assert bench.poll(45) == [NOTHING]
    bench.give(65, frames.TellClock(35_000))
    assert bench.offset(66, clock=36) == pytest.approx(0, abs=0.04)


def test_a_clock_that_has_slipped_is_followed():
    bench = Bench()
    bench.offset(30, clock=1)
    bench.poll(35)
    bench.give(35, frames.TellClock(6000))
    assert bench.offset(36, clock=7) == 29
    assert bench.poll(45) == [NOTHING]


def test_offers_are_granted_in_order_as_there_is_room():
    grants = Grants()
    for name in "abcde":
        grants.offer(name, MAX_GRANTED // 2)
    assert (list(grants.grant(0)), list(grants.grant(0))) == (["a", "b"], [])
    grants.forget("c")
    grants.offer("a", 1)
    assert list(grants.grant(0)) == ["d"]
    assert (list(grants.grant(LAPSE_AFTER)), grants.has_offers) == (["e", "a"], False)
