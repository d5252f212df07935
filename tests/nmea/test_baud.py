import pytest

from aismixer.health.condition import State
from aismixer.health.counters import Counters
from aismixer.nmea.baud import BaudDetector
from tests.support.ais import numbered, sentence

GARBAGE = bytes(range(128, 192))
GPS = b"$" + sentence("1,2,3", "GPGGA")[1:] + b"\r\n"


def after(*chunks, baud=None):
    """A detector that was fed a chunk each second."""
    detector = BaudDetector(baud, 4096, Counters())
    for now, chunk in enumerate(chunks):
        detector.feed(chunk, now)
    return detector


def test_garbage_moves_through_the_rates():
    rates = [after(*[GARBAGE] * count).baud for count in range(5)]
    assert rates == [38400, 115200, 9600, 4800, 38400]


def test_what_was_read_at_the_old_rate_does_not_count_against_the_new():
    detector = after(GARBAGE)
    detector.feed(GARBAGE, 0.02)
    assert detector.baud == 115200


@pytest.mark.parametrize(
    ("chunks", "baud", "state", "words"),
    [
        ([], 38400, State.QUIET, "no ships"),
        ([b"\xff\0dAISy 5.14, press ESC for the menu\r\n"], 38400, State.QUIET, "no ships"),
        ([GARBAGE], 115200, State.DOWN, "garbage is arriving at the baud rates tried"),
        ([numbered(1).replace(b"A,", b"B,") * 30], 115200, State.DOWN, "garbage"),
        ([GARBAGE, b"\xfe" + numbered(1)], 115200, State.RECEIVING, "115200 baud"),
        ([numbered(1), GARBAGE, GARBAGE], 38400, State.DOWN, "garbage is arriving at 38400"),
        ([GPS, GARBAGE, GPS, GPS], 38400, State.QUIET, "only GPS"),
        ([numbered(1), GPS * 9], 38400, State.RECEIVING, "38400 baud"),
        ([numbered(1), *[GPS] * 70], 38400, State.QUIET, "only GPS"),
        ([GPS * 9, *[b""] * 70], 38400, State.QUIET, "no ships"),
    ],
)
def test_the_verdict(chunks, baud, state, words):
    detector = after(*chunks)
    condition = detector.condition(len(chunks))
    assert (detector.baud, condition.state) == (baud, state) and words in condition.reason.text


def test_a_rate_that_was_set_is_kept():
    assert after(GARBAGE, GARBAGE, baud=57600).baud == 57600
