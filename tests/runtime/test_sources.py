from aismixer.health.counters import Counters
from aismixer.health.meter import Meter
from aismixer.runtime.sources import MAX_SOURCES, OTHERS, Source, Sources


def test_the_source_table_is_bounded_and_makes_room(clock):
    sources, now = Sources(clock), clock.monotonic()
    sources.pin(["udpsec:pier_4"])
    for number in range(MAX_SOURCES + 10):
        sources[f"udp:{number}"].counters.totals["messages"] += 1
    assert len(sources) == MAX_SOURCES + 2 and sources[OTHERS].counters.totals["messages"] == 10
    sources.sample(now)
    sources["udp:0"].counters.totals["messages"] += 1
    sources.sample(now + 61)
    sources.forget_idle(now + 61)
    assert set(sources) == {"udpsec:pier_4", "udp:0", OTHERS}


def test_a_first_burst_is_not_taken_for_a_rate():
    source, counters = Source("udp:new", 0, listening_since=-3600), Counters()
    meter = Meter(counters, "messages", 0)
    source.counters.totals["messages"] = counters.totals["messages"] = 5
    source.meter.sample(0)
    meter.sample(1)
    assert (source.meter.per_minute(0), meter.per_minute(1)) == (5, 30)
