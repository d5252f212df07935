import pytest

from aismixer.ais.summary import Summary
from aismixer.core import DeduplicationMode, OutputBatch, ProcessorOptions, ProcessorOutput
from aismixer.core.custom_engine import CustomEngine
from aismixer.core.encoder import Form, encode
from aismixer.core.engine import Batch
from aismixer.core.message import Kind
from aismixer.core.plan import Plan, Routes
from tests.core.support import (
    FIRST,
    HEARD,
    ONE,
    OTHER,
    PAIR,
    SECOND,
    ProcessorDriver,
    everyone,
    frame_of,
    lines_for,
    plan_for,
    routed,
)
from tests.support.ais import sentence


class FixedProcessor:
    """Gives the same (line, targets) for every frame."""

    def __init__(self, *outputs):
        self.outputs, self.calls = tuple(ProcessorOutput(*output) for output in outputs), []

    def process(self, frame, snapshot):
        self.calls.append((frame, snapshot))
        return OutputBatch(self.outputs)


def process(processor, payload=b"", source="udp:a"):
    batch = Batch([frame_of(payload, source=source)], HEARD, is_late=True)
    return CustomEngine(processor).process(batch, plan_for(everyone(0)))


def regrouped(*outputs):
    return [(encode(message), to) for message, to in process(FixedProcessor(*outputs)).deliveries]


def test_the_processor_gets_each_frame_with_its_own_routes():
    processor = FixedProcessor()
    frames = [frame_of(ONE), frame_of(OTHER, source="udp:b")]
    routes = Routes(3, DeduplicationMode.PER_TARGET, {"udp:a": (1,), "*": ()})
    CustomEngine(processor).process(Batch(frames, HEARD), Plan(ProcessorOptions(), routes))
    assert processor.calls == [
        (frames[0], routed(1, generation=3)),
        (frames[1], routed(generation=3)),
    ]


def test_a_message_ends_at_its_last_fragment():
    payload = b"".join([ONE, *PAIR, sentence("01,1,,A,x,0"), OTHER])
    result = process(ProcessorDriver().processor, payload)
    assert [len(encode(message)) for message, _ in result.deliveries] == [1, 2, 1, 1]
    assert lines_for(result.deliveries, 0) == [line for line, _ in ProcessorDriver().give(payload)]
    assert result.counts["udp:a"].totals == {"messages": 4, "first": 4}


def test_a_message_also_ends_where_the_targets_change_or_the_lines_run_out():
    assert regrouped((FIRST, (0,)), (SECOND, (1,)), (FIRST, (1,))) == [
        ((FIRST,), (0,)),
        ((SECOND,), (1,)),
        ((FIRST,), (1,)),
    ]


def test_the_bytes_are_kept_unless_another_form_is_asked_for():
    lines = b"\\x:\xff,c:7,s:mine*00\\" + FIRST + b" trailer\n", SECOND
    processor = FixedProcessor(*((line, (0,)) for line in lines))
    [(message, _)] = process(processor, source="udpsec:pier").deliveries
    assert encode(message) == encode(message, Form(own_ship_as_vdm=True)) == lines
    assert encode(message, Form(tagged=False)) == tuple(text + b"\r\n" for text in PAIR)
    assert (message.kind, message.timestamp, message.label) == (Kind.AIS, 7, "mine")
    assert (message.origin, message.heard, message.is_late) == ("pier", HEARD, True)


@pytest.mark.parametrize(
    "line", [b"$GPGGA,1*00\r\n", b'{"mmsi":1}\n', b"\xff", b"", sentence("1,1") + b"\r\n"]
)
def test_a_line_with_no_ais_is_a_message_of_its_own(line):
    (message, _), _ = process(FixedProcessor((line, (0,)), (ONE, (0,)))).deliveries
    assert (encode(message), message.kind, message.summary) == ((line,), Kind.OTHER, Summary())
