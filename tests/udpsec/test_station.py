"""A station and a hub in memory, on scripted time, over a link that misbehaves."""

import heapq
import random
from collections import Counter
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.health.condition import InputStatus
from aismixer.health.counters import Counters
from aismixer.health.image import ImageStatus
from aismixer.udpsec import station as station_module
from aismixer.udpsec.hub import Hub
from aismixer.udpsec.station import Station
from aismixer.udpsec.timing import Timing
from aismixer.udpsec.wire import Refused
from tests.support.ais import number_of, numbered
from tests.support.udpsec import HUB, HUB_KEY, OTHER, STATION, STATION_KEY

EPOCH = 1_800_000_000
LATENCY = 0.03
HANDSHAKE = ["hello", "answer", "ping", "pong"]


class Simulation:
    """`fate(kind)` gives the delay of each copy of a packet that arrives."""

    def __init__(self, hub_key=HUB, **timing):
        self.now, self.station_step, self.hub_step, self.address = 0.0, 0, 0, "a"
        self.fate = lambda kind: [LATENCY]
        self.sent, self.got, self.statuses, self.log = 0, [], [], []
        self.image = None
        self.refusals, self.counters = Counter(), Counters()
        self._events, self._order = [], count()
        self._settings = hub_key, Timing(**timing), self.counters
        self.new_hub()
        self.new_station()

    def new_hub(self):
        self.hub = Hub(HUB_KEY, {"pier_4": STATION})

    def new_station(self):
        self.station = Station("pier_4", STATION_KEY, *self._settings)

    @property
    def clocks(self):
        return self.now, EPOCH + self.now + self.station_step

    @property
    def numbers(self):
        return [number_of(payload) for payload in self.got]

    def packets(self, kind):
        return [packet for each, packet in self.log if each == kind]

    def run(self, seconds, rate=0):
        """The station is polled only at its deadlines, as the service does it."""
        end = self.now + seconds
        for index in range(int(seconds * rate)):
            self._at(self.now + index / rate, self._hear)
        while (due := min([self.station.deadline(), *(e[0] for e in self._events[:1])])) < end:
            self.now = max(self.now, due)
            if self._events and self._events[0][0] <= self.now:
                _, _, action, args = heapq.heappop(self._events)
                action(*args)
            else:
                self.carry_up(self.station.poll(*self.clocks))
        self.now = end
        return self

    def hear(self, count=1):
        """Give the station this many messages at once."""
        for _ in range(count):
            self._hear()
        return self

    def to_station(self, packet):
        self.carry_up(self.station.receive(packet, *self.clocks))

    def spoil_next(self, kind, delays):
        fates = {kind: delays}
        self.fate = lambda kind: fates.pop(kind, [LATENCY])

    def flows(self):
        """Whether a second of traffic now arrives whole, with nothing ever delivered twice."""
        first, numbers = self.sent, self.run(1, rate=10).run(0.5).numbers
        return len(set(numbers)) == len(numbers) and set(range(first, self.sent)) <= set(numbers)

    def _at(self, when, action, *args):
        heapq.heappush(self._events, (when, next(self._order), action, args))

    def _hear(self):
        self.sent += 1
        self.carry_up(self.station.send(numbered(self.sent - 1), *self.clocks))

    def _carry(self, kind, action, packet):
        self.log.append((kind, packet))
        for delay in self.fate(kind):
            self._at(self.now + delay, action, packet)

    def carry_up(self, packets):
        for packet in packets:
            kind = "nmea" if self.station.is_traffic(packet) else "ping"
            self._carry("hello" if packet[:6] == b"NMEA-H" else kind, self._to_hub, packet)

    def _to_hub(self, packet):
        try:
            taken = self.hub.receive(
                packet, self.address, self.now, EPOCH + self.now + self.hub_step
            )
            self.got += [taken.payload] if taken.payload else []
            self.statuses += [taken.inputs] if taken.inputs else []
            self.image = self.image if taken.inputs is None else taken.image
        except Refused as refusal:
            self.refusals[refusal.reason] += 1
            taken = refusal
        if reply := taken.reply:
            kind = {b"OK": "answer", b"NO": "hint", b"NM": "pong"}[reply[:2]]
            self._carry(kind, self.to_station, reply)


@pytest.mark.parametrize("is_rekey", [False, True], ids=["first", "rekey"])
@pytest.mark.parametrize("kind", HANDSHAKE)
@pytest.mark.parametrize(
    "delays",
    [[], [0.03, 0.03], [0.03, 2], [1.1], [1.29], [4]],
    ids=["lost", "doubled", "echoed", "late", "crossing", "overtaken"],
)
def test_a_spoilt_handshake_packet_costs_no_message(is_rekey, kind, delays):
    simulation = Simulation(session_refresh_interval=12)
    if is_rekey:
        simulation.run(11, rate=20)
    simulation.spoil_next(kind, delays)
    simulation.run(10, rate=20).run(1)
    assert simulation.numbers == list(range(simulation.sent))
    assert simulation.counters.totals["sessions"] == 1 + is_rekey


@pytest.mark.parametrize("seed", range(8))
def test_a_link_that_loses_doubles_and_reorders_everything(seed):
    simulation, dice = Simulation(session_refresh_interval=10), random.Random(seed)
    simulation.fate = lambda _: [dice.uniform(0, 0.4) for _ in range(dice.choice([0, 1, 1, 1, 2]))]
    simulation.run(120, rate=5)
    assert len(simulation.got) > simulation.sent / 3
    simulation.fate = lambda _: [LATENCY]
    assert simulation.run(8, rate=5).flows()


def test_a_slow_link_connects():
    simulation = Simulation()
    simulation.fate = lambda _: [1.5]
    assert simulation.run(30, rate=1).station.is_connected and simulation.got


@pytest.mark.parametrize(
    "event",
    [Simulation.new_hub, Simulation.new_station, lambda w: setattr(w, "address", "b")],
    ids=["hub", "station", "address"],
)
def test_traffic_is_back_in_half_a_second_after_a_restart_or_a_move(event):
    simulation = Simulation().run(5, rate=10)
    event(simulation)
    assert simulation.run(0.5, rate=10).flows()


@pytest.mark.parametrize("reconnect_delay", [5, 300])
@pytest.mark.parametrize("outage", [3, 100, 217, 340])
def test_traffic_is_back_within_two_seconds_of_an_outage(outage, reconnect_delay):
    simulation = Simulation(reconnect_delay=reconnect_delay).run(5, rate=2)
    simulation.fate = lambda _: []
    simulation.run(outage, rate=2).new_hub()
    simulation.fate, before = lambda _: [LATENCY], len(simulation.got)
    assert len(simulation.run(2, rate=2).got) > before
    assert simulation.flows() and "clock" not in simulation.refusals


def test_rekeying_by_time_and_by_count_loses_nothing(monkeypatch):
    monkeypatch.setattr(station_module, "REKEY_PACKETS", 1500)
    for interval, rate in [(2, 500), (0, 1000)]:
        simulation = Simulation(session_refresh_interval=interval).run(7, rate).run(1)
        assert simulation.numbers == list(range(simulation.sent))
        assert simulation.counters.totals["sessions"] >= 4 and not simulation.refusals


@pytest.mark.parametrize(("timing", "sessions"), [({}, 3), ({"session_refresh_interval": 0}, 1)])
def test_an_idle_session_is_kept_alive_and_renewed_hourly(timing, sessions):
    simulation = Simulation(**timing).run(7300)
    assert simulation.counters.totals["sessions"] == sessions and not simulation.refusals
    assert len(simulation.packets("ping")) == pytest.approx(7300 / 30, abs=3)


@pytest.mark.parametrize("side", ["station_step", "hub_step"])
@pytest.mark.parametrize("step", [-86400, 86400])
def test_a_clock_step_does_not_touch_a_session_even_when_its_rekey_is_refused(side, step):
    simulation = Simulation(session_refresh_interval=100).run(5, rate=1)
    setattr(simulation, side, step)
    simulation.run(400, rate=1)
    assert simulation.numbers == list(range(simulation.sent)) and set(simulation.refusals) == {
        "clock"
    }


def test_what_was_heard_before_the_clock_was_set_gets_its_true_time():
    simulation = Simulation()
    simulation.station_step = -EPOCH - 100
    simulation.run(3, rate=1).station_step = 0
    times = [int(payload[3:13]) - EPOCH for payload in simulation.run(6).got]
    assert times == pytest.approx([0, 1, 2], abs=1)


def test_forged_hints_end_nothing_and_start_few_handshakes():
    simulation = Simulation().run(2)
    simulation.fate = lambda kind: [] if kind == "hello" else [LATENCY]
    for _ in range(100):
        simulation.to_station(b"NOSESSION|why")
        simulation.run(0.1, rate=10)
    assert simulation.numbers == list(range(simulation.sent))
    assert 2 <= len(simulation.packets("hello")) <= 16


def test_a_silent_hub_is_noticed_and_old_pongs_do_not_hide_it():
    simulation = Simulation().run(31)
    simulation.fate = lambda _: []
    for seconds, unanswered, connected in [(30, False, True), (10, True, True), (50, False, False)]:
        for packet in (
            simulation.packets("pong") + simulation.packets("ping") + simulation.packets("answer")
        ):
            simulation.to_station(packet)
        station = simulation.run(seconds).station
        assert (station.is_unanswered(simulation.now), station.is_connected) == (
            unanswered,
            connected,
        )


def test_a_hub_with_another_key_gets_nothing_and_is_named_only_while_it_answers():
    simulation = Simulation(hub_key=OTHER).run(20, rate=1)
    assert simulation.station.wrong_hub_key and not simulation.packets("ping") + simulation.packets(
        "nmea"
    )
    assert simulation.counters.drops["too_old"] >= 9
    simulation.fate = lambda _: []
    assert not simulation.run(15).station.wrong_hub_key


def test_a_change_of_status_is_told_at_once():
    simulation, status = Simulation().run(5), [{"name": "roof", "state": "down", "reason": "wet"}]
    for _ in range(3):
        simulation.station.report(status)
        simulation.run(1)
    assert simulation.statuses == [[InputStatus("roof", "down", "wet")]]


def test_an_oversized_message_is_counted():
    simulation = Simulation().run(1)
    assert simulation.station.send(b"x" * 30_001, *simulation.clocks) == []
    assert simulation.counters.drops == {"too_large": 1}


@given(st.sampled_from([b"", b"OK|", b"NMEA-D", b"NOSESSION"]), st.binary(), st.integers(0, 4))
def test_arbitrary_replies_at_any_stage_do_no_harm(prefix, rest, stage):
    simulation = Simulation().run(stage * LATENCY + 0.01)
    simulation.to_station(prefix + rest)
    assert simulation.flows()


def test_the_image_is_told_until_it_is_heard_once_in_each_session():
    def long_pings():
        shortest = min(map(len, simulation.packets("ping")))
        return sum(len(ping) > shortest + 30 for ping in simulation.packets("ping"))

    simulation, image = Simulation().run(5), ImageStatus(version="1.1", board="arm64", slot="A")
    simulation.spoil_next("ping", [])
    simulation.station.report([], image)
    assert (simulation.run(300).image, long_pings()) == (image, 2)
    simulation.new_hub()
    simulation.image = None
    assert (simulation.run(300).image, long_pings()) == (image, 3)


def test_the_image_gives_way_to_the_inputs_in_a_full_ping():
    simulation, image = Simulation(), ImageStatus(version="1" * 40, board="arm64", slot="A")
    simulation.station.report([{"reason": "x" * 985}], image)
    assert simulation.run(100).statuses and simulation.image is None
    simulation.station.report([], image)
    assert simulation.run(2).image == image
