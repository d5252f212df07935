"""Whole messages that an uplink has brought, in our engines and in a user's own."""

import json
from dataclasses import replace

import pytest

from aismixer.clock import Instant
from aismixer.core import ProcessorOptions, late_repeats
from aismixer.core.custom_engine import CustomEngine
from aismixer.core.encoder import Form, encode
from aismixer.core.engine import Batch
from aismixer.core.message import Kind, RecordedTime
from aismixer.demo.messages import position_report
from aismixer.health.drops import Drop
from tests.core.support import (
    HEARD,
    ONE,
    OTHER,
    OWN,
    PAIR,
    WALL,
    EngineDriver,
    ProcessorDriver,
    everyone,
    frame_of,
    plan_for,
    routed,
)
from tests.support.ais import other_nmea
from tests.support.messages import message

HOUR, SOURCE, HEADING = 3600, "udpsec:harbour", other_nmea("GPHDT,1.0,T")
PLAN = plan_for(everyone(0, 1))


@pytest.fixture(params=["python", "custom"])
def engine(request):
    is_python = request.param == "python"
    return EngineDriver().engine if is_python else CustomEngine(ProcessorDriver().processor)


@pytest.fixture(params=[everyone(0, 1), routed(0, 1)], ids=["no routing", "routing"])
def plan(request):
    return plan_for(request.param)


def relayed(*lines, age=0, **fields):
    """The engines' clocks stand at 0."""
    known = {"heard": Instant(-age, WALL - age), "is_late": age > 10, "timestamp": WALL - age}
    trail = {"source": SOURCE, "origin": "pier", "label": "pier", "path": b"abcdef"}
    return message(*lines, **{**known, **trail, **fields})


def heading(age=0, text=HEADING, **fields):
    return replace(relayed(ONE, age=age, **fields), sentences=(text.decode(),), kind=Kind.OTHER)


def passes(engine, plan, *messages):
    return [bool(engine.relay([each], plan).deliveries) for each in messages]


@pytest.mark.parametrize("age", [3, HOUR])
@pytest.mark.parametrize("lines", [[ONE], PAIR, [OWN]])
def test_a_message_keeps_its_past(engine, plan, lines, age):
    given = relayed(*lines, age=age)
    result = engine.relay([given], replace(plan, keeps_receptions=True))
    assert (result.deliveries, result.receptions) == ([(given, (0, 1))], [])
    assert result.counts[SOURCE].totals == (
        {"late": 1} if age > 10 else {"messages": 1, "first": 1}
    )


def test_live_messages_share_one_table_with_the_other_inputs(engine, plan):
    assert engine.process(Batch([frame_of(ONE)], HEARD), plan).deliveries
    assert passes(engine, plan, relayed(ONE), relayed(OTHER)) == [False, True]
    assert not engine.process(Batch([frame_of(OTHER)], HEARD), plan).deliveries


@pytest.mark.parametrize("age", [11, HOUR])
def test_a_late_message_never_suppresses_a_live_one(engine, plan, age):
    assert passes(engine, plan, relayed(ONE, age=age), relayed(ONE)) == [True, True]


def test_the_same_message_heard_hours_apart_passes_each_time(engine, plan):
    assert all(passes(engine, plan, *(relayed(ONE, age=n * HOUR) for n in (0, 3, 2, 1))))


def test_a_late_message_with_no_route_is_counted(engine):
    result = engine.relay([relayed(ONE, age=HOUR)], plan_for(routed()))
    assert (result.deliveries, result.counts[SOURCE].drops) == ([], {Drop.NO_ROUTE: 1})


@pytest.mark.parametrize("skew", [-29, -1, 0, 1, 29])
def test_a_second_stations_backlog_repeats_nothing(plan, skew):
    engine, ages = EngineDriver().engine, [3 * HOUR, 2 * HOUR, HOUR, 60]
    assert all(passes(engine, plan, *(relayed(ONE, age=age) for age in ages)))
    assert not any(passes(engine, plan, *(relayed(ONE, age=age + skew) for age in ages)))


def test_late_messages_are_copies_only_within_the_window(plan):
    messages = [relayed(ONE, age=age) for age in (100, 70, 40)]
    assert all(passes(EngineDriver().engine, plan, *messages))


def test_a_late_copy_of_what_has_just_gone_out_live_is_held_back(plan):
    assert passes(EngineDriver().engine, plan, relayed(ONE), relayed(ONE, age=11)) == [True, False]


def test_the_table_of_late_messages_is_bounded(monkeypatch):
    monkeypatch.setattr(late_repeats, "MAX_ENTRIES", 2)
    messages = [relayed(text, age=HOUR) for text in (ONE, OTHER, OWN, OTHER, ONE)]
    assert passes(EngineDriver().engine, PLAN, *messages) == [True, True, True, False, True]


@pytest.mark.parametrize("age", [0, HOUR])
@pytest.mark.parametrize(("mmsi", "kind"), [(211000001, Kind.OWN_SHIP), (211000002, Kind.AIS)])
def test_our_own_vessel_becomes_own_ship(age, mmsi, kind):
    given = relayed(*position_report(mmsi, 54, 10, 10, 0, 0).sentences("A", 0), age=age)
    result = EngineDriver().engine.relay([given], replace(PLAN, own_mmsi=211000001))
    ((found, _),) = result.deliveries
    assert (found.kind, found.sentences[0][3:6], given.kind) == (kind, kind.value, Kind.AIS)


@pytest.mark.parametrize("age", [0, HOUR])
def test_another_sentence_goes_only_to_those_who_ask_and_only_if_sound(age):
    engine, plan = EngineDriver().engine, replace(PLAN, pass_through={1: frozenset({"HDT"})})
    damaged, unwanted = HEADING.replace(b"1.0", b"2.0"), other_nmea("GPROT,1.0,A")
    result = engine.relay([heading(age, text) for text in (HEADING, damaged, unwanted)], plan)
    assert result.deliveries == [(heading(age), (1,))]
    assert result.counts[SOURCE].drops == {Drop.BAD_CHECKSUM: 1, Drop.NOT_AIS: 1}


def test_a_late_sentence_is_no_echo_of_a_live_one():
    plan = replace(PLAN, pass_through={1: frozenset({"*"})})
    messages = heading(), heading(HOUR, source="udpsec:b"), heading(source="udpsec:b")
    assert passes(EngineDriver().engine, plan, *messages) == [True, True, False]


def test_the_payload_key_holds_for_late_messages_too():
    plan = plan_for(everyone(0), ProcessorOptions(dedup_key="payload", verify_checksums=True))
    messages = [relayed(text, age=HOUR) for text in (ONE, ONE.replace(b",A,", b",B,"))]
    assert passes(EngineDriver().engine, plan, *messages) == [True, False]


def test_json_names_an_origin_beyond_the_source_and_an_uncertain_time():
    def as_json(**fields):
        return json.loads(encode(relayed(ONE, **fields), Form(is_json=True))[0])

    far = as_json(recorded=RecordedTime(1000 * WALL, False))
    assert (far["source"], far["origin"], far["time_uncertain"]) == (SOURCE, "pier", True)
    assert not {"origin", "time_uncertain"} & as_json(origin="harbour").keys()
