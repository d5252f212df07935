import pytest

from aismixer.nmea.times import pghp_time, trailing_time, unix_seconds
from tests.support.ais import other_nmea

TIME = 1_700_000_000


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1700000000", TIME),
        ("1700000000999", TIME),
        ("1700000000.999", TIME),
        ("1700000000.5", TIME),
        *((text, None) for text in ("", "17", "1.5", "1700000000.", "17000000001", "-1700000000")),
        ("١٧٠٠٠٠٠٠٠٠", None),
    ],
)
def test_seconds_milliseconds_and_fractions_give_whole_seconds(text, seconds):
    assert unix_seconds(text) == seconds


@pytest.mark.parametrize(
    ("rest", "seconds"),
    [
        (b",1700000000", TIME),
        (b",s23,d-102,T12.5,r003669945,1700000000\r\n!AIVDM", TIME),
        (b",,1700000000.25 \n", TIME),
        (b",1700000000,r3669945\r\n", None),
        (b",d-102\r\n,1700000000", None),
        (b",123456789\r\n", None),
    ],
)
def test_only_the_last_field_of_the_same_line_is_a_time(rest, seconds):
    assert trailing_time(b"*00" + rest, 3) == seconds


@pytest.mark.parametrize(
    ("line", "seconds"),
    [
        (b"$PGHP,1,2023,11,14,22,13,20,120,299,,2990001,1,74*14", TIME),
        (b"$PGHP,1,2023,11,14,22,13,21,120,299,,2990001,1,74*14", None),
        (other_nmea("PGHP,1,2023,13,14,22,13,20,120,299,,2990001,1,74"), None),
        (other_nmea("PGHP,1,0000,1,1,0,0,0,0,299,,2990001,1,74"), None),
        (other_nmea("PGHP,2,2023,11,14,22,13,20,120,299,,2990001,1,74"), None),
    ],
)
def test_a_pghp_line_needs_a_right_checksum_and_a_real_date(line, seconds):
    assert pghp_time(line) == seconds
