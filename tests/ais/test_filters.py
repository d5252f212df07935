import pytest

from aismixer.ais import filters, vessels
from aismixer.ais.filters import MessageFilter, Rules
from aismixer.ais.geography import Box
from aismixer.clock import Instant
from aismixer.core.encoder import Form
from aismixer.core.engine import Batch
from aismixer.core.selection import Preferences, Selector
from aismixer.demo.messages import Bits, position_report, static_report
from aismixer.health.counters import Counters
from tests.core.support import EngineDriver, everyone, frame_of, lines_for
from tests.support.ais import sentence

SHIP, OTHER, SART = 211000001, 211000002, 970123456
BALTIC = Rules(area=Box(53, 7, 56, 12))


def at(lat, lon, mmsi=SHIP):
    return b"".join(position_report(mmsi, lat, lon, 10, 0, 0).sentences("A", 0))


def static(mmsi=SHIP):
    return b"".join(static_report(mmsi, "Petrel", "Kiel", 0).sentences("A", 1))


def of_type(message_type, mmsi=SHIP):
    return b"".join(Bits(message_type, mmsi).add(0, 130).sentences("A", 0))


def verdicts(rules, *steps):
    """For each message, None or why it was dropped. A number among the steps sets the clock."""
    now, driver, counters = 0, EngineDriver(), Counters()
    selector = Selector({0: Preferences(counters, filter=MessageFilter(rules))}, vessels.Vessels())
    found = []
    for step in steps:
        if not isinstance(step, bytes):
            now = step
            continue
        driver.clock.advance(driver.deduplicator.ttl)
        batch = Batch([frame_of(step)], Instant(now, 0))
        selected = selector.select(driver.process(batch, everyone(0, 1)))
        filtered, everything = (
            b"".join(lines_for(selected, t, Form(tagged=False))) for t in (0, 1)
        )
        reason = counters.drops.popitem()[0] if counters.drops else None
        assert (filtered, everything) == (b"" if reason else step, step)
        found.append(reason and reason.removeprefix("filter_"))
    return found


def test_types_judge_a_multipart_message_whole():
    assert verdicts(Rules(types={5}), static(), at(54, 10)) == [None, "type"]
    assert verdicts(Rules(types={1}), static(), at(54, 10)) == ["type", None]


def test_mmsi_lists():
    assert verdicts(Rules(mmsi={SHIP}), static(), static(OTHER)) == [None, "mmsi"]
    assert verdicts(Rules(exclude_mmsi={SHIP}), static(), static(OTHER)) == ["mmsi", None]


def test_a_box_holds_its_edges_and_may_cross_the_antimeridian():
    places = at(53, 7), at(56, 12), at(52.99, 10), at(54, 12.01)
    assert verdicts(BALTIC, *places) == [None, None, "area", "area"]
    places = at(-17, 179.5), at(-17, -179.5), at(-17, 0), at(-17, 169)
    assert verdicts(Rules(area=Box(-20, 170, -10, -170)), *places) == [None, None, "area", "area"]


def test_distance():
    assert verdicts(Rules(within=((54, 10), 61)), at(55, 10), at(55.1, 10)) == [None, "distance"]


def test_a_message_without_a_position_follows_its_vessel_for_an_hour():
    steps = static(), at(54, 10), static(), at(91, 181), static(OTHER), at(40, 10), static()
    assert verdicts(BALTIC, *steps) == [
        "no_position",
        None,
        None,
        None,
        "no_position",
        "area",
        "area",
    ]
    assert verdicts(BALTIC, at(54, 10), 3599, static(), 3600, static()) == [
        None,
        None,
        "no_position",
    ]


@pytest.mark.parametrize(
    ("function", "fields"), [(11, [(54, 24), (10, 25)]), (31, [(10, 25), (54, 24)])]
)
def test_a_weather_broadcast_is_judged_by_its_sensor_and_does_not_move_its_sender(function, fields):
    bits = Bits(8, SHIP).add(0, 2).add(1, 10).add(function, 6)
    for degrees, width in fields:
        bits.add(degrees * 60_000, width)
    weather = b"".join(bits.add(0, 247).sentences("A", 0))
    assert verdicts(BALTIC, at(40, 10), weather, static()) == ["area", None, "area"]


def test_safety_traffic_passes_with_no_known_position():
    assert verdicts(BALTIC, of_type(14), of_type(12), at(91, 181, SART)) == [None] * 3


def test_only_position_reports_are_downsampled_and_each_vessel_by_itself():
    rules = Rules(min_interval=10)
    steps = at(54, 10), 9.9, at(54, 10), at(54, 10, OTHER), 10, at(54, 10), at(54, 10)
    assert verdicts(rules, *steps) == [None, "interval", None, None, "interval"]
    for message_type in range(1, 28):
        second = "interval" if message_type in (1, 2, 3, 18, 27) else None
        assert verdicts(rules, *[of_type(message_type)] * 2) == [None, second]
    assert verdicts(rules, *[at(54, 10, SART)] * 2) == [None, None]


def test_a_report_that_another_rule_drops_starts_no_interval():
    assert verdicts(BALTIC._replace(min_interval=10), at(40, 10), at(54, 10)) == ["area", None]


@pytest.mark.parametrize(
    ("rules", "payload", "expected"),
    [
        (Rules(types={1}), "13u", None),
        (Rules(types={1}), "", "undecodable"),
        (Rules(exclude_mmsi={SHIP}), "13u", "undecodable"),
        (BALTIC, "13u?etPv2", "no_position"),
        (Rules(), "", None),
    ],
)
def test_a_short_payload_fails_only_the_rules_that_need_more(rules, payload, expected):
    assert verdicts(rules, sentence(f"1,1,,A,{payload},0") + b"\r\n") == [expected]


def test_vessel_state_is_bounded_and_the_longest_silent_goes(monkeypatch):
    monkeypatch.setattr(vessels, "MAX_VESSELS", 2)
    monkeypatch.setattr(filters, "MAX_VESSELS", 2)
    fixes = [at(54, 10, mmsi) for mmsi in (1, 2, 1, 3)]
    assert verdicts(BALTIC, *fixes, static(1), static(2))[-2:] == [None, "no_position"]
    assert verdicts(Rules(min_interval=10), *fixes, fixes[0])[2:] == ["interval", None, None]


def test_a_report_with_no_position_hides_none_that_has_one():
    unknown, rules = at(91, 181), Rules(min_interval=10)
    steps = unknown, unknown, at(54, 10), unknown, at(54, 10)
    assert verdicts(rules, *steps) == [None, "interval", None, "interval", "interval"]
