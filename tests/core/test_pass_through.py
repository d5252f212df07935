from dataclasses import replace

import pytest

from aismixer.core.encoder import Form
from aismixer.core.engine import Batch
from aismixer.core.feeder_engine import FeederEngine
from aismixer.core.pass_through import ECHO_TIME, is_wanted
from tests.core.support import (
    FIRST,
    HEARD,
    ONE,
    SECOND,
    EngineDriver,
    everyone,
    frame_of,
    lines_for,
    plan_for,
    routed,
    tagged,
)
from tests.support.ais import other_nmea

RMC, HDT = other_nmea("GPRMC,082913.000,A,5455.5854,N"), other_nmea("HEHDT,140.5,T")
PLOTTER, AGGREGATOR = 0, 1


@pytest.fixture(params=["mixer", "feeder"])
def engine(request):
    return EngineDriver().engine if request.param == "mixer" else FeederEngine()


def process(engine, *payloads, wanted=("*",), to=None, after=0.0, **frame):
    plan = plan_for(to or everyone(PLOTTER, AGGREGATOR))
    plan = replace(plan, pass_through={PLOTTER: frozenset(wanted)})
    heard = HEARD._replace(monotonic=HEARD.monotonic + after)
    return engine.process(Batch([frame_of(each, **frame) for each in payloads], heard), plan)


def bare(result, target=PLOTTER):
    return [line.rstrip() for line in lines_for(result.deliveries, target, Form(tagged=False))]


@pytest.mark.parametrize(
    ("address", "wanted", "passes"),
    [
        ("GPRMC", ["RMC"], True),
        ("GNRMC", ["GPRMC"], False),
        ("GPRMC", ["GPRMC"], True),
        ("PGRME", ["PGRME"], True),
        ("PGRMC", ["RMC"], False),
        ("PGRME", ["*"], True),
        ("PAMXS", ["*"], False),
        ("GPGGA", [], False),
    ],
)
def test_which_names_match_which_sentences(address, wanted, passes):
    assert is_wanted(address, wanted) is passes


@pytest.mark.parametrize("in_one_frame", [True, False])
def test_only_those_who_ask_get_them_and_in_order_with_the_ais(engine, in_one_frame):
    lines = [RMC, ONE, HDT, HDT, FIRST, SECOND, RMC]
    result = process(engine, *([b"\r\n".join(lines)] if in_one_frame else lines))
    assert (bare(result), bare(result, AGGREGATOR)) == (lines, [ONE, FIRST, SECOND])
    assert (result.counts["udp:a"].totals["other_nmea"], result.counts["udp:a"].drops) == (4, {})


def test_a_wrong_checksum_never_passes_and_one_not_asked_for_is_not_ais(engine):
    result = process(engine, RMC.replace(b",A,", b",V,"), HDT, wanted=["RMC"])
    assert (bare(result), result.counts["udp:a"].drops) == ([], {"bad_checksum": 1, "not_ais": 1})


def test_routes_apply(engine):
    assert process(engine, RMC, to=routed(AGGREGATOR)).deliveries == []


def test_a_loop_ends_but_a_second_instrument_is_heard_later(engine):
    assert bare(process(engine, HDT)) == [HDT]
    echo = process(engine, HDT, peer="other")
    assert (bare(echo), echo.counts["udp:a"].drops) == ([], {"echo": 1})
    assert bare(process(engine, HDT, peer="other", after=ECHO_TIME)) == [HDT]


def test_a_tagged_destination_gets_them_tagged(engine):
    line = tagged("c:7,s:mast", RMC)
    assert lines_for(process(engine, line).deliveries, PLOTTER) == [line + b"\r\n"]
