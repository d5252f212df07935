"""The drill must not take a report for the sign of a fault unless all of the sign is there."""

import re
from pathlib import Path

import pytest

from tools.drill.__main__ import ALL_FAULTS
from tools.drill.signs import ANY_VERDICT, Sighting, Sign

DOCS = Path(__file__).parents[2] / "docs/reference"
SLOW_READER = Sign("hub", "check", "buffer_full", "tcp:out")
SCREEN = "CHECK working\ntcp:out sending\nlost 7"


def report(verdict="check", **changes):
    row = {"name": "tcp:out", "code": "buffer_full", "reason": "lost 7", "fix": "send less"}
    return {"verdict": verdict, "inputs": [], "stations": [], "destinations": [row | changes]}


def test_a_sign_is_found_by_its_verdict_and_code():
    assert SLOW_READER.find(report(), SCREEN) == Sighting("check", "buffer_full", "lost 7")


@pytest.mark.parametrize(
    "changes",
    [
        {"verdict": "ok"},
        {"verdict": "fault"},
        {"code": "send_buffer_full"},
        {"name": "tcp:other"},
        {"fix": ""},
        {"reason": "words that aismixerctl does not print"},
    ],
)
def test_every_part_of_a_sign_is_needed(changes):
    assert SLOW_READER.find(report(**changes), SCREEN) is None


def test_a_sign_that_may_leave_the_verdict_ok_needs_no_fix():
    assert Sign("hub", ANY_VERDICT, "buffer_full").find(report(fix=""), SCREEN)


def test_words_stand_in_for_a_code():
    assert Sign("hub", "check", words=r"lost \d+").find(report(), SCREEN) == ("check", "", "lost 7")
    assert Sign("hub", "check", words="refused").find(report(), SCREEN) is None


@pytest.mark.parametrize("name", ALL_FAULTS)
def test_a_fault_waits_only_for_documented_codes(name):
    pages = "".join((DOCS / page).read_text() for page in ("health-codes.md", "health.md"))
    sign = ALL_FAULTS[name].sign
    codes = set(sign.code.split("|")) if sign and sign.code else set()
    assert codes <= set(re.findall(r"`(\w+)`", pages))
