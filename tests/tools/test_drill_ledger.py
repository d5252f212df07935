"""The drill must be able to see what it reports the absence of."""

import pytest

from aismixer.nmea.tag_writer import tag_block
from tools.drill.ledger import Ledger

WALL = 1_800_000_000


def tagged(seconds, line):
    return tag_block(f"c:{seconds},s:x").encode() + line


@pytest.mark.parametrize(
    ("change", "is_sound"),
    [
        (lambda line: line, True),
        (lambda line: tagged(WALL, line), True),
        (lambda line: tagged(WALL - 86400, line), False),
        (lambda line: tagged(WALL, line).replace(b"s:x", b"s:y"), False),
        (lambda line: line.replace(b",B,", b",A,"), False),
        (lambda line: line[:20] + line, False),
        (bytes.rstrip, False),
    ],
)
def test_corruption(change, is_sound):
    ledger = Ledger()
    ledger.receive("udp", change(ledger.issue("roof", 1, WALL)[0]), 2)
    assert (not ledger.corrupted) is is_sound


def test_loss_repeats_and_recovery():
    ledger = Ledger()
    for number in range(9):
        lines = ledger.issue("roof", number, WALL)
        for line in {2: [], 3: lines * 2, 5: lines[:1]}.get(number, lines):
            ledger.receive("udp", line, number + 0.5)
    assert ledger.arrivals("roof", "udp", since=1) == [1.5, None, 3.5, 4.5, None, 6.5, 7.5, 8.5]
    assert (ledger.repeated, ledger.recovery("roof", "udp", cleared=3)) == (1, 3.5)
    ledger.issue("roof", 9, WALL)
    assert ledger.recovery("roof", "udp", cleared=3) is None


def test_a_head_with_the_tail_of_another_message_is_corrupted():
    ledger = Ledger()
    messages = [ledger.issue("gaps", 1, WALL, parts=2) for _ in range(11)]
    spliced = messages[10][0], messages[0][1]
    for line in spliced:
        ledger.receive("udp", line, 2)
    assert ledger.corrupted == [spliced[1]]


def test_fragments_that_no_reader_would_join_are_only_lost():
    ledger = Ledger()
    first, second = (ledger.issue("gaps", 1, WALL, parts=2) for _ in range(2))
    for line in first[0], second[1]:
        ledger.receive("udp", line, 2)
    assert (ledger.corrupted, ledger.delivered("udp")) == ([], 0)


def test_a_withdrawn_message_is_not_owed_and_must_not_come_out():
    ledger = Ledger()
    withdrawn = ledger.issue("gaps", 1, WALL, parts=2)
    ledger.withdraw_last("gaps")
    for line in withdrawn[0], *ledger.issue("gaps", 2, WALL, parts=2):
        ledger.receive("udp", line, 3)
    assert ledger.arrivals("gaps", "udp", since=0) == [3]
    assert (ledger.corrupted, ledger.delivered("udp")) == ([withdrawn[0]], 1)


@pytest.mark.parametrize(("parts", "bits"), [(1, 168), (2, 424)])
def test_messages_have_the_length_of_their_type(parts, bits):
    fields = [line.split(b",") for line in Ledger().issue("old", 1, WALL, parts)]
    assert 6 * sum(len(each[5]) for each in fields) - int(fields[-1][6][:1]) == bits
