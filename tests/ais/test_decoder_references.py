"""The decoder against gpsdecode and pyais, on generated messages of every type and variant."""

from functools import cache

import pytest

from aismixer.ais.decoder import decode
from aismixer.ais.fields import Variants
from aismixer.ais.tables import BY_TYPE
from tests.support.ais import sentence
from tools.crosscheck import gpsd_reference, pyais_reference
from tools.crosscheck.comparison import ABSENT, Comparison
from tools.crosscheck.messages import Message, generate, read_capture

MESSAGES = list(generate(each=100))
DECODED = {(message.type, field) for message in MESSAGES for field in decode(*message)}

# These are our own words for a code that is compared. The decoder's own tests cover them.
LABELS = {(message_type, field) for message_type, field in DECODED if field.endswith("_text")}
NOT_IN_PYAIS = {(number, field) for number in range(1, 29) for field in ("class", "scaled")}
NOT_IN_GPSD = {
    *((number, f"seqno{ordinal}") for number in (7, 13) for ordinal in (1, 2, 3, 4)),
    *((number, "assigned") for number in (9, 18, 21)),
    (23, "txrx"),
    (24, "epfd"),
    (26, "radio"),
    (27, "status"),
    *((number, field) for number, field in DECODED if number == 28),
}

each_reference = pytest.mark.parametrize(
    "reference", [gpsd_reference, pyais_reference], ids=lambda reference: reference.NAME
)


@cache
def compared_with(reference):
    if not reference.is_installed():
        pytest.skip(f"{reference.NAME} is not installed")
    return Comparison(reference, MESSAGES)


def names_in(table):
    for row in table:
        if isinstance(row, Variants):
            for variant in row.tables.values():
                yield from names_in(variant)
        else:
            yield row.name


@each_reference
def test_every_difference_is_a_known_one(reference):
    assert compared_with(reference).unexplained[:5] == []


@each_reference
def test_every_field_that_the_reference_has_is_confirmed(reference):
    lacking = NOT_IN_GPSD if reference is gpsd_reference else NOT_IN_PYAIS
    assert DECODED - compared_with(reference).confirmed - LABELS - lacking == set()


def test_only_constants_are_in_neither_reference():
    assert {(28, "class"), (28, "scaled")} == NOT_IN_GPSD & NOT_IN_PYAIS


def test_the_generated_messages_reach_every_field_of_every_table():
    assert list(BY_TYPE) == list(range(1, 29))
    assert {(number, name) for number in BY_TYPE for name in names_in(BY_TYPE[number])} <= DECODED


def test_a_wrong_value_and_a_missing_field_are_both_reported():
    class Reference:
        QUIRKS = gpsd_reference.QUIRKS + pyais_reference.QUIRKS

        def decode_all(_):
            return [{"type": 1, "speed": 14.0, "raim": 0, "depth": 3}]

    comparison = Comparison(Reference, [Message("13u?etPv2;0n:dDPwUM1U1Cb069D", 0)])
    assert comparison.confirmed == {(1, "type")}
    assert [difference[1:] for difference in comparison.unexplained] == [
        ("speed", 13.9, 14.0),
        ("raim", False, 0),
        ("depth", ABSENT, 3),
    ]


def test_a_capture_gives_its_whole_messages():
    lines = [
        sentence("2,2,7,A,orphan,0"),
        sentence("2,1,7,A,5first,0"),
        b"\\c:1*68\\" + sentence("1,1,,B,1single,0"),
        sentence("1,1,,B,1wrong,0").replace(b"wrong", b"wrung"),
        sentence("2,2,7,A,second,2"),
    ]
    assert list(read_capture(b"\r\n".join(lines))) == [("1single", 0), ("5firstsecond", 2)]
