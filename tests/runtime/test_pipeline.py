from types import SimpleNamespace

import pytest

from aismixer.core import IngressFrame, PythonDataPlaneProcessor
from aismixer.core.contract import DeduplicationMode
from aismixer.core.frames import IngressEvent
from aismixer.core.tally import Tally
from aismixer.egress import Forwarder
from aismixer.routing import RouteDefinition, RoutingState, RoutingTable, ZoneDefinition
from aismixer.runtime import sources
from aismixer.runtime.pipeline import Pipeline
from tests.support.ais import number_of, numbered
from tests.support.errors import raises_noted


def frame(*numbers, source="udp:roof"):
    return IngressFrame(b"".join(map(numbered, numbers)), source, "peer", "127.0.0.1")


def only_to_b(source="udp:roof"):
    zones = {"zone": ZoneDefinition("include", (source,))}
    return RoutingTable(zones, [RouteDefinition("route", "zone", ("udp:b",))], {"udp:b": 1})


class Rig:
    """Notes each step in `steps`, as "process", "a1", "b1", and then calls its hook, if any."""

    def __init__(self):
        self.steps, self.calls, self.hooks = [], [], {}
        self.routing, processor = RoutingState(), PythonDataPlaneProcessor()
        self._process, processor.process = processor.process, self._spy
        self.pipeline = Pipeline(processor, self.routing)
        self.pipeline.forwarder = Forwarder((name, self._destination(name)) for name in "ab")

    def run(self, *items):
        self.pipeline.run_batch(items, Tally())
        return " ".join(self.steps)

    def _spy(self, frame, snapshot, tally):
        self.calls.append((frame, snapshot))
        self._step("process")
        return self._process(frame, snapshot, tally)

    def _destination(self, name):
        return SimpleNamespace(send=lambda line: self._step(f"{name}{number_of(line)}"))

    def _step(self, step):
        self.steps.append(step)
        self.hooks.get(step, lambda: None)()


def test_a_frame_is_sent_in_order_before_the_next_is_processed():
    assert Rig().run(frame(1, 2), frame(), frame(3)) == "process a1 b1 a2 b2 process process a3 b3"


def test_new_routing_takes_effect_at_the_next_frame_and_not_within_one():
    rig = Rig()
    rig.hooks["a1"] = lambda: rig.routing.replace(only_to_b())
    assert rig.run(frame(1, 2), frame(3)) == "process a1 b1 a2 b2 process b3"
    assert [snapshot for _, snapshot in rig.calls] == [
        (0, DeduplicationMode.GLOBAL, (0, 1)),
        (1, DeduplicationMode.PER_TARGET, (1,)),
    ]


def test_frames_pass_as_they_are_events_are_adapted_and_the_rest_take_no_snapshot():
    rig, direct, taken = Rig(), frame(1), []
    snapshot = rig.routing.snapshot()
    rig.routing.snapshot = lambda: taken.append(snapshot) or snapshot
    event = IngressEvent(numbered(2).decode(), *direct[1:])
    rig.run(None, direct, event._replace(raw_line=numbered(3)), "text", event)
    assert [called for called, _ in rig.calls] == [direct, frame(2)]
    assert rig.calls[0][0] is direct
    assert len(taken) == 2


@pytest.mark.parametrize(
    ("step", "steps", "stage"),
    [("process", "process", "processor"), ("a2", "process a1 b1 a2", "egress")],
)
def test_a_failure_ends_all_work_and_names_its_stage(step, steps, stage):
    rig = Rig()
    rig.hooks[step] = lambda: 1 / 0
    with raises_noted(ZeroDivisionError, f"in the {stage} stage"):
        rig.run(frame(1, 2), frame(3))
    assert " ".join(rig.steps) == steps


def test_sources_beyond_the_limit_share_counters_but_not_routes(monkeypatch):
    monkeypatch.setattr(sources, "MAX_SOURCES", 1)
    rig = Rig()
    rig.routing.replace(only_to_b("udp:3"))
    steps = rig.run(*(frame(n, source=f"udp:{n}") for n in range(1, 5)))
    assert steps == "process process process b3 process"
    assert list(rig.pipeline.sources) == ["udp:1", sources.OTHERS]
