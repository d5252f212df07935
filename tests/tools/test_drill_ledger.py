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
