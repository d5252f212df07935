"""A station's session, with the test speaking for the hub."""

import pytest

from aismixer.health.counters import Counters
from aismixer.uplink import frames
from aismixer.uplink.packing import ProtocolError
from aismixer.uplink.records import MAX_RECORDS
from aismixer.uplink.send_buffer import SendBuffer
from aismixer.uplink.spans import Span
from aismixer.uplink.station import MAX_SPANS_IN_FLIGHT, HubRefuses, HubSilent, StationSession
from tests.uplink.support import Peer, batch, record

LIVE, LATE, OLD = 1, 2, 3
WELCOME, NOTHING = frames.Welcome(1, 0, True, True), frames.Ack(True, [])


class Bench:
    def __init__(self, on_disk=0, is_started=True):
        self.counters, self._hub = Counters(), Peer()
        self.buffer = SendBuffer(LIVE, LATE, self.counters)
        self.buffer.on_disk = on_disk
        self.session = StationSession("pier", "2.0", self.buffer, self.counters, 0)
        assert self.poll(0) == [frames.Hello(1, "pier", "2.0", LIVE, 0)]
        if is_started:
            self.give(0, WELCOME)
            self.session.start(0)

    def hear(self, now, how_many=1):
        for _ in range(how_many):
            self.buffer.add(record(self.buffer.recent.end), now)

    def give(self, now, *said):
        self.session.receive(self._hub.says(*said), now)

    def poll(self, now, is_congested=False):
        return self._hub.hears(self.session.poll(now, is_congested))

    def kinds(self, now):
        return [type(frame) for frame in self.poll(now)]


def test_a_hub_that_never_answers_is_left():
    bench = Bench(is_started=False)
    assert (bench.session.deadline(), bench.poll(9.9)) == (10, [])
    with pytest.raises(HubSilent):
        bench.poll(10)


def test_a_hub_that_falls_silent_while_the_link_is_congested_is_left():
    bench = Bench()
    bench.hear(0)
    bench.poll(1)
    bench.give(2, NOTHING)
    assert (bench.poll(2, is_congested=True), bench.session.deadline(True)) == ([], 12)
    with pytest.raises(HubSilent):
        bench.poll(12, is_congested=True)


def test_a_hub_can_be_tried_without_being_used():
    bench = Bench(on_disk=5, is_started=False)
    bench.hear(0)
    bench.give(0, WELCOME)
    assert bench.poll(5) == []


def test_a_refusal_is_raised_with_its_code():
    with pytest.raises(HubRefuses, match="wrong_station"):
        Bench().give(0, frames.Refusal("wrong_station"))


@pytest.mark.parametrize(
    ("is_started", "frame"),
    [
        *((False, each) for each in (NOTHING, frames.Again(), frames.AskClock())),
        (False, WELCOME._replace(version=2)),
        *((True, each) for each in (WELCOME, frames.Ready(), frames.Ping(0, 1))),
    ],
)
def test_a_frame_out_of_turn_is_refused(is_started, frame):
    with pytest.raises(ProtocolError):
        Bench(is_started=is_started).give(0, frame)


def test_a_batch_goes_when_it_is_due_or_full():
    bench = Bench()
    bench.hear(2)
    assert (bench.session.has_new_deadline, bench.session.deadline()) == (True, 3)
    bench.hear(2.5)
    assert (bench.session.has_new_deadline, bench.poll(2.9)) == (False, [])
    assert bench.poll(3) == [frames.Live(3000, batch(LIVE, 0, 2))]
    bench.hear(3, MAX_RECORDS)
    assert bench.session.has_new_deadline
    assert bench.poll(3) == [frames.Live(3000, batch(LIVE, 2, MAX_RECORDS))]


def test_an_acknowledgement_counts_only_for_what_was_sent():
    bench = Bench(on_disk=100)
    bench.hear(0, 3)
    bench.poll(1)
    bench.hear(1, 2)
    everything = frames.Ack(True, [Span(stream, 0, 1 << 40) for stream in (LIVE, LATE, OLD)])
    bench.give(1, everything, everything)
    assert (bench.counters.totals["sent"], len(bench.buffer)) == (3, 102)
    assert list(bench.buffer.acknowledged) == [Span(LIVE, 0, 3)]


def test_after_again_what_was_in_flight_is_backlog():
    bench = Bench()
    bench.hear(0, 5)
    bench.poll(1)
    bench.give(2, frames.Ack(True, [Span(LIVE, 0, 2)]), frames.Again())
    assert (bench.session.in_flight, bench.poll(2)) == (0, [frames.Offer(3)])
    assert bench.buffer.unsaved_backlog(bench.session.skip(), 10) == batch(LIVE, 2, 3)


def test_the_backlogs_batches_follow_the_speed_of_the_link():
    bench, now, sizes = Bench(on_disk=10**6), 0, []
    for number, turn in enumerate([0.1] * 6 + [1] + [2] * 6):
        sizes.append(bench.poll(now)[-1].size)
        now += turn
        bench.give(now, frames.Ready())
        bench.session.send_backlog(batch(OLD, number, 1), now)
    assert sizes == [100, 100, 200, 400, 800, 1000, 1000, 1000, 500, 250, 125, 62, 50]


def test_a_backlog_in_many_pieces_waits_for_acknowledgements():
    bench, streams = Bench(on_disk=1000), iter(range(OLD, 1000))
    while frames.Offer in bench.kinds(0):
        bench.give(0, frames.Ready())
        bench.session.send_backlog(batch(next(streams), 0, 1), 0)
    assert bench.session.in_flight == MAX_SPANS_IN_FLIGHT
    bench.give(0, frames.Ack(True, [Span(OLD, 0, 1)]))
    assert bench.kinds(0) == [frames.Offer]


def test_a_backlog_that_cannot_be_read_is_offered_again_after_a_while():
    bench = Bench(on_disk=5)
    bench.poll(0)
    bench.give(0, frames.Ready())
    assert bench.session.wants_backlog
    bench.session.send_backlog(None, 0)
    assert (bench.kinds(3.9), bench.kinds(4)) == ([], [frames.Offer])


def test_leaving_sends_what_has_gathered_and_then_no_more():
    bench = Bench(on_disk=5)
    bench.hear(0)
    bench.session.leave(0)
    bench.session.leave(0)
    bench.hear(0)
    assert (bench.kinds(5), bench.session.in_flight) == ([frames.Live, frames.Leaving], 1)


def test_pings_slow_down_a_minute_after_the_last_batch():
    bench, pings = Bench(), []
    bench.hear(0)
    for now in range(1, 125):
        pings += [(now, f.next_within) for f in bench.poll(now) if isinstance(f, frames.Ping)]
        bench.give(now, NOTHING)
    assert pings == [*((now, 10) for now in range(11, 52, 10)), (61, 30), (91, 30), (121, 30)]


def test_news_is_told_soon_and_mere_figures_ride_along():
    bench, told = Bench(), []
    for now in range(110):
        trouble = "spool_full" if now >= 1 else ""
        bench.session.status = frames.Status([], trouble, 0, 0, 0, now, now)
        told += [now] * bench.kinds(now).count(frames.Status)
        bench.give(now, NOTHING)
    assert told == [0, 2, 70]
