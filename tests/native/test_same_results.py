"""The compiled engine against the reference. `Twins` compares every result and all statistics."""

import os
import random
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from aismixer.clock import Instant
from aismixer.core.plan import Routes
from tests.native.scenarios import Scenario, Traffic, random_plan
from tests.support.ais import other_nmea, sentence
from tests.support.twins import needs_native

pytestmark = needs_native
SEEDS = int(os.environ.get("AISMIXER_SEEDS", "120"))
CAPTURES = [Path(each) for each in os.environ.get("AISMIXER_CAPTURES", "").split(":") if each]


def play(seed):
    """Gives a count of each thing that has happened."""
    rng, seen, heard = random.Random(seed), Counter(), []
    scenario, traffic, peers = Scenario(rng), Traffic(rng), rng.choice([1, 1, 2, 4])
    engine, clock, pauses = scenario.engine, scenario.clock, rng.choice([0.02, 0.3])
    for _ in range(80):
        if rng.random() < pauses:
            clock.advance(rng.choice([0.01, 0.25, 0.5, 1, 2, 30]))
        action = rng.random()
        if action < 0.02:
            scenario.plan = random_plan(rng)
        if action < 0.06:
            result = engine.expire(scenario.plan)
        elif action < 0.15 and heard:
            ages = rng.choices([0, 0, 1, 11, 40], k=3)
            relayed = [
                replace(each, heard=Instant(clock.now - age, clock.time() - age), is_late=age > 0)
                for each, age in zip(rng.choices(heard[-6:], k=3), ages, strict=True)
            ]
            result = engine.relay(relayed, scenario.plan)
        else:
            result = scenario.process(traffic.payloads(), peers)
            heard += [message for message, _ in result.deliveries]
        for counters in result.counts.values():
            seen.update({**counters.totals, **counters.drops})
        seen.update(lines=len(result.lines), lost=len(result.lost_groups))
    return seen + Counter(asdict(engine.stats().assembler))


def test_random_traffic_clocks_limits_and_reloads():
    seen = sum(map(play, range(SEEDS)), Counter())
    assert seen.keys() >= {
        *("first", "duplicates", "late", "other_nmea", "lines", "lost", "bad_checksum", "echo"),
        *("conflicting_fragment", "malformed", "no_route", "not_ais", "repeated_fragment"),
        *("too_many_fragments", "complete", "conflict", "expired", "capacity_evicted"),
    }


def roomy(assembly):
    scenario = Scenario(random.Random(0))
    plan = scenario.plan
    scenario.plan = replace(
        plan,
        options=replace(plan.options, c_preserve_ingress_c=True, station_id=None),
        routes=Routes(0, plan.routes.mode, {"*": (0, 1)}),
        tables=type(plan.tables)(assembly, 30, 250_000, 10_000, 9, 16 << 20),
        pass_through={0: frozenset("*")},
    )
    return scenario


def test_the_tables_of_peers_and_of_passed_sentences_have_the_same_bounds():
    scenario, rng = roomy("guarded"), random.Random(1)
    parts = [sentence(f"2,{n},1,A,z,0") for n in (1, 2)]
    announced = other_nmea("PGHP,1,2024,1,2,3,4,5,")
    for _ in range(150):
        others = [other_nmea(f"GPHDT,{rng.randrange(5000)}") for _ in range(60)]
        scenario.process(rng.choices([*parts, announced], k=90) + others, peers=4000)
    assert scenario.engine.stats().assembler.complete


def test_the_rivals_under_one_header_have_the_same_bound():
    scenario = roomy("guarded")
    heads = [b"\\g:1-2-%d*00\\%b" % (1000 + n, sentence(f"2,1,1,A,z{n},0")) for n in range(20)]
    assert len(scenario.process(heads, peers=1).lost_groups) == 4


@pytest.mark.skipif(not CAPTURES, reason="AISMIXER_CAPTURES names no files")
@pytest.mark.parametrize("assembly", ["contract", "guarded"])
@pytest.mark.parametrize("capture", CAPTURES, ids=lambda path: path.name)
def test_real_captures(capture, assembly):
    scenario, lines = roomy(assembly), capture.read_bytes().splitlines(keepends=True)
    for start in range(0, len(lines), 20):
        scenario.clock.advance(0.3)
        scenario.process(lines[start : start + 20], peers=1)
    assert scenario.engine.stats().deduplicator.accepted
