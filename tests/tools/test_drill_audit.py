"""The audit of an uplink must find each kind of harm, or the drill would pass whatever happened."""

from itertools import islice

import pytest

from tools.drill.uplink.audit import Audit, Findings, Heard
from tools.load.captures import as_lines, captured_then_made_up, made_up

DOUBLE, SINGLE, UNSENT = islice(made_up(), 3)
FIRST, SECOND = Heard(DOUBLE, 100.0), Heard(SINGLE, 101.0)
CLEAN = Findings(lost=[], repeated=0, in_two_archives=0, corrupted=0, time_error=0.0)


@pytest.fixture
def audit():
    audit = Audit()
    audit.note_sent(FIRST)
    audit.note_sent(SECOND)
    return audit


@pytest.mark.parametrize(
    ("archives", "harm"),
    [
        ({"hub": [SECOND, FIRST]}, {}),
        ({"hub": [FIRST], "spare": [SECOND]}, {}),
        ({"hub": [FIRST]}, {"lost": [SECOND]}),
        ({"hub": [FIRST, FIRST]}, {"lost": [SECOND], "repeated": 1}),
        ({"hub": [FIRST, SECOND], "spare": [SECOND]}, {"in_two_archives": 1}),
        ({"hub": [FIRST, SECOND, Heard(UNSENT, 102.0)]}, {"corrupted": 1}),
        ({"hub": [Heard(DOUBLE[:1], 100.0), SECOND]}, {"lost": [FIRST], "corrupted": 1}),
        ({"hub": [FIRST, Heard(SINGLE, 131.0)]}, {"time_error": 30.0}),
        ({"hub": [Heard(DOUBLE, 98.0), SECOND]}, {"time_error": 2.0}),
    ],
)
def test_archives_are_compared_with_what_was_sent(audit, archives, harm):
    assert audit.compare(archives) == CLEAN._replace(**harm)


def test_a_live_destination_shows_old_and_repeated_messages(audit):
    for sentence in DOUBLE:
        audit.note_relayed("hub", sentence, 101.0)
    assert (audit.oldest_relayed(), audit.relayed_twice()) == (1.0, 0)
    audit.note_relayed("hub", DOUBLE[0], 160.0)
    assert (audit.oldest_relayed(), audit.relayed_twice()) == (60.0, 1)


def test_only_a_fresh_message_from_the_right_hub_shows_that_it_is_live_again(audit):
    audit.note_relayed("hub", DOUBLE[0], 102.0)
    audit.note_relayed("spare", SINGLE[0], 102.5)
    assert audit.live_again("hub", since=100.5) is None
    audit.note_relayed("hub", SINGLE[0], 103.5)
    assert audit.live_again("hub", since=100.5) == 3.0


def test_a_capture_gives_its_whole_messages_once_and_made_up_ones_follow(tmp_path):
    capture = tmp_path / "capture.nmea"
    capture.write_bytes(b"a banner\n" + b"".join(map(as_lines, (UNSENT, DOUBLE, UNSENT))))
    assert list(islice(captured_then_made_up([capture]), 3)) == [UNSENT, DOUBLE, SINGLE]
    assert next(captured_then_made_up([capture], start=3)) == DOUBLE
