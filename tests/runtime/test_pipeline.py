import pytest

from aismixer.clock import Instant
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.mixer import Config
from aismixer.core import IngressFrame
from aismixer.core.contract import DeduplicationMode
from aismixer.core.engine import Batch, Engine, Result
from aismixer.core.python_engine import PythonEngine
from aismixer.egress.destination import Destination
from aismixer.health.counters import Counters
from aismixer.health.drops import Drop
from aismixer.routing import RouteDefinition, RoutingState, RoutingTable, ZoneDefinition
from aismixer.runtime import sources
from aismixer.runtime.pipeline import Pipeline
from tests.support.ais import number_of, numbered, sentence
from tests.support.clock import FakeClock
from tests.support.errors import raises_noted
from tests.support.messages import message


def frame(*numbers, source="udp:roof"):
    return IngressFrame(b"".join(map(numbered, numbers)), source, "peer", "127.0.0.1")


def only_to_b(source="udp:roof"):
    zones = {"zone": ZoneDefinition("include", (source,))}
    return RoutingTable(zones, [RouteDefinition("route", "zone", ("udp:b",))], {"udp:b": 1})


class TracedPipeline:
    """Notes each step in `steps`, as "process", "a1", "b1", and then calls its hook, if any."""

    def __init__(self, engine=None, **keys):
        self.steps, self.calls, self.hooks = [], [], {}
        self.clock, self.counters = FakeClock(), Counters()
        engine = engine or PythonEngine.on(self.clock)
        self._process, engine.process = engine.process, self._spy
        self._config, self._routing = Config(**keys), RoutingState()
        self._destinations = [self._destination(name) for name in "ab"]
        self.pipeline = Pipeline(engine, self.clock)
        self.pipeline.configure(self._config, self._routing.snapshot(), self._destinations)

    def route(self, table):
        self.pipeline.configure(self._config, self._routing.replace(table), self._destinations)

    def run(self, *batches):
        """Each batch is a list of frames."""
        for frames in batches:
            self.pipeline.process(Batch(frames, Instant.now(self.clock)), self.counters)
        return " ".join(self.steps)

    def _spy(self, batch, plan, uses_outlets):
        self.calls.append((batch, plan))
        self._step("process")
        return self._process(batch, plan)

    def _destination(self, name):
        def send(sent):
            self._step(name + "+".join(str(number_of(text.encode())) for text in sent.sentences))

        destination = Destination(UdpForwarder(id=name, host="127.0.0.1", port=1), self.clock)
        destination.send = send
        return destination

    def _step(self, step):
        self.steps.append(step)
        self.hooks.get(step, lambda: None)()


def test_a_batch_is_sent_in_order_before_the_next_is_processed():
    steps = TracedPipeline().run([frame(1, 2), frame(), frame(3)], [frame()], [frame(4)])
    assert steps == "process a1 a2 a3 b1 b2 b3 process process a4 b4"


def test_under_debug_a_frame_is_sent_in_order_before_the_next_is_processed():
    steps = TracedPipeline(debug=True).run([frame(1, 2), frame(), frame(3)])
    assert steps == "process a1 a2 b1 b2 process process a3 b3"


def test_a_destination_is_given_a_whole_message_once_its_last_fragment_has_come():
    first, last = (frame()._replace(payload=sentence(f"2,{n},1,A,5{n},0")) for n in (1, 2))
    assert TracedPipeline().run([first, frame(7), last]) == "process a7 a1+2 b7 b1+2"


def test_new_routing_takes_effect_at_the_next_batch_and_not_within_one():
    traced = TracedPipeline()
    traced.hooks["a1"] = lambda: traced.route(only_to_b())
    assert traced.run([frame(1), frame(2)], [frame(3)]) == "process a1 a2 b1 b2 process b3"
    assert [plan.routes.snapshot_for("udp:roof") for _, plan in traced.calls] == [
        (0, DeduplicationMode.GLOBAL, (0, 1)),
        (1, DeduplicationMode.PER_TARGET, (1,)),
    ]


def test_frames_pass_as_they_are_and_batches_share_one_plan():
    traced, frames = TracedPipeline(), [frame(1), frame(2)]
    traced.run(frames, [frame(3)])
    (batch, plan), (_, next_plan) = traced.calls
    assert batch.frames is frames and plan is next_plan


@pytest.mark.parametrize(
    ("step", "steps", "stage"),
    [("process", "process", "engine"), ("a2", "process a1 a2", "egress")],
)
def test_a_failure_ends_all_work_and_names_its_stage(step, steps, stage):
    traced = TracedPipeline()
    traced.hooks[step] = lambda: 1 / 0
    with raises_noted(ZeroDivisionError, f"in the {stage} stage"):
        traced.run([frame(1, 2), frame(3)])
    assert " ".join(traced.steps) == steps


def test_sources_beyond_the_limit_share_counters_but_not_routes(monkeypatch):
    monkeypatch.setattr(sources, "MAX_SOURCES", 1)
    traced = TracedPipeline()
    traced.route(only_to_b("udp:3"))
    assert traced.run([frame(n, source=f"udp:{n}") for n in range(1, 5)]) == "process b3"
    assert list(traced.pipeline.sources) == ["udp:1", sources.OTHERS]


class BackwardsEngine(Engine):
    """Takes each frame for a message, and sends it to the last target first."""

    name = "backwards"

    def process(self, batch, plan, uses_outlets=False):
        result = Result()
        for payload, source, *_ in batch.frames:
            *_, targets = plan.routes.snapshot_for(source)
            result.deliveries.append((message(payload, source=source), targets[::-1]))
            result.counts[source].totals["messages"] += 1
            result.counts[source].drop(Drop.MALFORMED)
        return result


def test_it_runs_any_engine_and_takes_over_its_counts():
    traced = TracedPipeline(BackwardsEngine())
    assert traced.run([frame(1), frame(1)]) == "process b1 b1 a1 a1"
    traced.pipeline.tick()
    for counters in (traced.counters, traced.pipeline.sources["udp:roof"].counters):
        assert (counters.totals, counters.drops) == ({"messages": 2}, {"malformed": 2})
