import pytest

from aismixer.ais.summary import Summary
from aismixer.clock import Instant
from aismixer.core.engine import Batch
from aismixer.core.message import Kind
from tests.core.support import FIRST, ONE, OWN, SECOND, WALL, EngineDriver, frame_of, tagged
from tests.support.ais import sentence


def test_a_message_has_its_bare_sentences_and_its_kind():
    messages = EngineDriver().messages(tagged("s:a", ONE) + b"\r\n", OWN, SECOND, FIRST)
    assert [(message.sentences, message.kind) for message in messages] == [
        ((ONE.decode(),), Kind.AIS),
        ((OWN.decode(),), Kind.OWN_SHIP),
        ((FIRST.decode(), SECOND.decode()), Kind.AIS),
    ]


@pytest.mark.parametrize(
    ("source", "origin"),
    [("udp:roof", None), ("tcp:udpsec", None), ("udpsec:pier", "pier"), ("udpsec:a:b", "a:b")],
)
def test_only_a_station_is_an_origin(source, origin):
    [message] = EngineDriver().messages(tagged("s:label", ONE), source=source)
    assert (message.source, message.origin) == (source, origin)


@pytest.mark.parametrize("is_late", [False, True])
def test_a_message_is_heard_with_the_batch_that_completes_it_whatever_its_tag_says(is_late):
    driver, later = EngineDriver(), Instant(5.5, WALL + 1.4)
    driver.give(tagged("c:7", FIRST))
    [(message, _)] = driver.process(Batch([frame_of(SECOND)], later, is_late))
    assert (message.heard, message.is_late, message.timestamp) == (later, is_late, 7)


def test_the_summary_is_decoded_from_all_fragments_and_only_once():
    fragments = sentence("2,1,1,A,13u?e,0"), sentence("2,2,1,A,tPv2,0")
    [message] = EngineDriver().messages(*fragments)
    assert message.summary == Summary(1, 265547250)
    assert message.summary is message.summary
