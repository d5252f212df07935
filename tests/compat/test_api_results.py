"""What the public Python API gives for a fixed input."""

from dataclasses import fields, is_dataclass
from enum import Enum
from types import SimpleNamespace

import pytest

from aismixer.core import (
    AIVDMAssembler,
    DeduplicationMode,
    Deduplicator,
    IngressEvent,
    IngressFrame,
    OutputBatch,
    ProcessingSnapshot,
    ProcessorOptions,
    PythonDataPlaneProcessor,
    as_frame,
    scan,
)
from aismixer.egress import Forwarder
from aismixer.routing import (
    RouteDefinition,
    RoutingError,
    RoutingState,
    RoutingTable,
    StaleGenerationError,
    ZoneDefinition,
)
from tests.compat.support.release import growable_list
from tests.compat.support.traffic import MIXED_TRAFFIC, position, static_data
from tests.support.ais import sentence

EVERYWHERE = ProcessingSnapshot(0, DeduplicationMode.GLOBAL, (0, 1))
OPTIONS = {
    "defaults": {},
    "strict": {"station_id": "pier 4", "verify_checksums": True, "dedup_key": "payload"},
    "own_tags": {
        "c_preserve_ingress_c": False,
        "g_preserve_ingress_gid": False,
        "g_always_tag_single": True,
        "g_id_digits": 6,
    },
}
ZONES = {
    "all": ZoneDefinition("include", ("*",)),
    "plain": ZoneDefinition("include", ("udp:*", "tcp:*")),
    "trial": ZoneDefinition("include", ("udp:bench", "udpsec:new")),
    "trusted": ZoneDefinition("difference", ("all", "trial")),
    "plain_trial": ZoneDefinition("intersection", ("plain", "trial")),
    "either": ZoneDefinition("union", ("plain", "trial")),
}
ROUTES = [
    RouteDefinition("public", "trusted", ("udp:aishub", "udp:plotter")),
    RouteDefinition("local", "either", ("udp:plotter",)),
    RouteDefinition("bench", "plain_trial", ("tcp:log",)),
]
TARGETS = {"udp:plotter": 0, "udp:aishub": 1, "tcp:log": 2}


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def as_data(value):
    """A result as JSON data that keeps its types and its order, and leaves room for new fields."""
    if is_dataclass(value):
        return {field.name: as_data(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "_fields"):
        return {
            "order": growable_list(value._fields),
            **{name: as_data(getattr(value, name)) for name in value._fields},
        }
    if isinstance(value, dict):
        return {key: as_data(each) for key, each in value.items()}
    if isinstance(value, list):
        return [as_data(each) for each in value]
    if isinstance(value, tuple) and any(hasattr(each, "_fields") for each in value):
        return {"tuple of": as_data(list(value))}
    return f"{type(value).__name__}.{value.name}" if isinstance(value, Enum) else repr(value)


def frame_of(payload, alias=None):
    return IngressFrame(payload, "udp:roof", "192.0.2.1:4000", "192.0.2.1", alias)


def lines_of(batch):
    assert isinstance(batch, OutputBatch) and isinstance(batch.outputs, tuple)
    return [repr((output.message, output.target_ids)) for output in batch.outputs]


def test_frames_and_events(release):
    event = IngressEvent("!AIVDM", "udp:roof", "192.0.2.1:4000", "192.0.2.1", "roof")
    items = [frame_of(b"!AIVDM"), event, event._replace(raw_line=b"bytes"), "text"]
    release.expect("api/as_frame", as_data([as_frame(item) for item in items]))


def test_scanning(release):
    payload = b"noise" + MIXED_TRAFFIC[6] + position(211000001) + sentence("1,2,,A,1,0")
    release.expect("api/scan", as_data(scan(frame_of(payload))))


def test_assembly(release):
    clock = Clock()
    assembler = AIVDMAssembler(clock=clock, max_fragments_per_group=2, max_pending_groups=2)

    def fragments(mmsi, sequence_id, parts=2):
        return [line.decode().strip() for line in static_data(mmsi, sequence_id, parts)]

    def feed(text, peer="roof"):
        return assembler.feed_outcome(peer, text)

    head, tail = fragments(211000001, 1)
    results = {
        "invalid": feed(sentence("1,2,,A,1,0").decode()),
        "single": assembler.feed_parsed_outcome(scan(frame_of(position(211000001)))[0]),
        "too many fragments": feed(fragments(211000001, 1, parts=3)[0]),
        "tail first": feed(tail),
        "tail again": feed(tail),
        "head last": feed(head),
        "feed": [assembler.feed("roof", head), assembler.feed("roof", tail)],
        "conflict": [feed(head), feed(fragments(211000002, 1)[0])],
        "eviction": [feed(head, peer) for peer in ("a", "b", "c")],
    }
    clock.now = 0.9
    results["before expiry"] = assembler.cleanup_expired()
    clock.now = 1.0
    results["at expiry"] = assembler.cleanup_expired()
    feed(head)
    results["reset"] = assembler.reset()
    results["too many bytes"] = AIVDMAssembler(max_pending_bytes=10).feed_outcome("roof", head)
    release.expect("api/assembler", as_data({**results, "stats": assembler.stats()}))


def test_deduplication(release):
    clock = Clock()
    history = Deduplicator(clock=clock, max_entries=3)
    results = {
        "repeat": [history.is_unique("a"), history.is_unique("a")],
        "scope": [history.is_unique("a", 1), history.is_unique("a", scope=1)],
        "tuple": [history.is_unique(("a", "b")), history.is_unique(("a", "b"))],
        "eviction": [history.is_unique("b"), history.is_unique("a")],
    }
    clock.now = 29.9
    results["before expiry"] = history.is_unique("b")
    clock.now = 30.0
    results["at expiry"] = [history.cleanup_expired(), history.is_unique("b")]
    results["reset"] = [history.reset(), history.is_unique("b")]
    release.expect("api/deduplicator", as_data({**results, "stats": history.stats()}))


@pytest.mark.parametrize("case", OPTIONS)
def test_processing(release, case):
    processor = PythonDataPlaneProcessor(
        ProcessorOptions(**OPTIONS[case]),
        assembler=AIVDMAssembler(clock=Clock()),
        deduplicator=Deduplicator(clock=Clock()),
        wall_clock=lambda: 1_700_000_000.5,
        new_group_id=lambda digits: "7" * digits,
    )
    batches = [lines_of(processor.process(frame_of(data), EVERYWHERE)) for data in MIXED_TRAFFIC]
    results = {
        "options": processor.options,
        "assembler": processor.assembler.stats(),
        "deduplicator": processor.deduplicator.stats(),
        "cleanup": processor.cleanup_expired(),
        "reset": processor.reset(),
        "after reset": processor.process(frame_of(MIXED_TRAFFIC[0], "roof"), EVERYWHERE),
    }
    release.expect(f"api/processor_{case}", {"batches": batches, **as_data(results)})


def test_deduplication_modes(release):
    results = {}
    for mode in DeduplicationMode.GLOBAL, DeduplicationMode.PER_TARGET:
        processor = PythonDataPlaneProcessor(wall_clock=lambda: 1_700_000_000)
        snapshots = [ProcessingSnapshot(0, mode, ids) for ids in [(), (1,), (2, 1, 0), (0,)]]
        frame = frame_of(position(211000001))
        results[mode.name] = [lines_of(processor.process(frame, each)) for each in snapshots]
    release.expect("api/deduplication_modes", results)


def test_routing_table(release):
    table = RoutingTable(ZONES, ROUTES, TARGETS)
    sources = "udp:roof", "udp:bench", "tcp:pier", "udpsec:new", "udpsec:old"
    results = {source: table.match_target_ids(source) for source in sources}
    results["names"] = [table.zone_names, table.route_names, table.target_names]
    release.expect("api/routing_table", as_data(results))


def test_routing_errors(release):
    def error_of(zones, *routes):
        with pytest.raises(RoutingError) as raised:
            RoutingTable(zones, routes, TARGETS)
        error = raised.value
        return [error.zone, error.route, error.unknown, sorted(error.known)]

    results = {
        "unknown member": error_of({"a": ZoneDefinition("union", ("b",))}),
        "cycle": error_of({"a": ZoneDefinition("union", ("a",))}),
        "unknown zone": error_of(ZONES, ROUTES[0], RouteDefinition("r", "none", ())),
        "unknown target": error_of(ZONES, RouteDefinition("r", "all", ("udp:none",))),
    }
    release.expect("api/routing_errors", results)


def test_routing_state(release):
    state, table = RoutingState(), RoutingTable(ZONES, ROUTES, TARGETS)
    snapshots = [state.snapshot(), state.replace(table, 0), state.disable(expected_generation=1)]
    assert [snapshot.table for snapshot in snapshots] == [None, table, None]
    with pytest.raises(StaleGenerationError) as stale:
        state.replace(table, expected_generation=0)
    results = {
        "for_source": [snapshot.for_source("udp:roof", (0, 1, 2)) for snapshot in snapshots],
        "stale": [stale.value.expected_generation, stale.value.actual_generation],
        "generation": state.snapshot().generation,
    }
    release.expect("api/routing_state", as_data(results))


def test_forwarding(release):
    calls = []

    def destination(name):
        return name, SimpleNamespace(send=lambda line: calls.append((name, line)))

    forwarder = Forwarder([destination("udp:a"), destination(None), destination("udp:b")])
    forwarder.send(b"to all")
    forwarder.send_to_ids((2, 1), b"by id")
    forwarder.send_to(["udp:b", "udp:a", "udp:b"], b"by name")
    with pytest.raises(KeyError):
        forwarder.send_to(["udp:a", "udp:none"], b"never")
    release.expect("api/forwarder", as_data({"ids": forwarder.all_target_ids, "calls": calls}))


def test_options_and_statistics_are_immutable():
    for value, field in [
        (ProcessorOptions(), "station_id"),
        (AIVDMAssembler().stats(), "single"),
        (Deduplicator().stats(), "accepted"),
    ]:
        with pytest.raises(AttributeError):
            setattr(value, field, None)
