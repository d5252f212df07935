from aismixer.core.encoder import encode
from aismixer.core.engine import Batch
from aismixer.core.feeder_engine import FeederEngine
from tests.core.support import HEARD, ONE, SECOND, WRONG, everyone, frame_of, plan_for
from tests.support.ais import sentence


def process(*payloads):
    batch = Batch([frame_of(payload) for payload in payloads], HEARD)
    return FeederEngine().process(batch, plan_for(everyone(0)))


def test_each_sentence_goes_out_alone_and_byte_for_byte():
    lines = [SECOND, b"\\s:a b,x:\xff*00\\" + ONE, ONE, ONE, WRONG, sentence("1,2,,A,x,0")]
    result = process(b"noise" + b"\n".join(lines))
    assert [(encode(message), to) for message, to in result.deliveries] == [
        ((line + b"\r\n",), (0,)) for line in lines
    ]
    assert result.counts["udp:a"].totals == {"messages": 6, "first": 6}


def test_a_frame_with_no_ais_is_counted_as_dropped():
    result = process(b"$GPGGA,1*00\r\n")
    assert (result.deliveries, result.counts["udp:a"].drops) == ([], {"not_ais": 1})
