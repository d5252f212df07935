import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.captures.stamps import Origin, stamp_of
from tests.captures.support import T, rmc, single, tagged
from tests.support.ais import other_nmea

AIS = single(1)


@pytest.mark.parametrize(
    ("line", "origin"),
    [
        (tagged(T, 1), Origin.FEED),
        (tagged(f"{T}123", 1), Origin.FEED),
        (tagged(f"{T}.75", 1), Origin.FEED),
        (b"UdPbC" + tagged(T, 1), Origin.FEED),
        (b"2001-01-01T00:00:00Z " + tagged(T, 1), Origin.FEED),
        (AIS + b",r003669945,%d" % T, Origin.FEED),
        (other_nmea("PGHP,1,2023,11,14,22,13,20,120,299,,2990001,1,74"), Origin.FEED),
        (b"%d.25 %b" % (T, AIS), Origin.LOGGER),
        (b"%d250;N;%b" % (T, AIS), Origin.LOGGER),
        (AIS + b"\t%d" % T, Origin.LOGGER),
        (b"[2023-11-14T22:13:20.5Z] " + AIS, Origin.LOGGER),
        (b'2023-11-15 00:13:20+02:00,"%b"' % AIS, Origin.LOGGER),
        (b"2023-11-14 17:13:20 -0500 " + AIS, Origin.LOGGER),
        (b"20231114T221320Z " + AIS, Origin.LOGGER),
        (b"2023/11/14 22:13:20,123 " + AIS, Origin.LOGGER_WITHOUT_ZONE),
        (AIS + b",2023-11-14 22:13:20", Origin.LOGGER_WITHOUT_ZONE),
        (rmc(T), Origin.GPS),
        (b"2023-11-14 23:13:20 " + rmc(T), Origin.GPS),
        (other_nmea("GNZDA,221320.50,14,11,2023,-02,00"), Origin.GPS),
        (rmc(T, "V"), Origin.GPS_WITHOUT_FIX),
    ],
)
def test_each_form_of_time(line, origin):
    assert stamp_of(line) == (T, origin)


@pytest.mark.parametrize(
    "line",
    [
        AIS,
        tagged(0, 1),
        tagged(10**19, 1),
        b"01/02/2024 10:00:00 " + AIS,
        b"22:13:20 " + AIS,
        b"2023-13-14 22:13:20 " + AIS,
        b"Log started 2023-11-14 22:13:20",
        rmc(T)[:-2] + b"00",
        other_nmea("GPRMC,,V,,,,,,,,,,N"),
        other_nmea("GPZDA,221320,31,02,2023,,"),
        other_nmea("GPZDA,221320,01,01,0001,,"),
    ],
)
def test_what_is_no_time(line):
    assert stamp_of(line) is None


@given(st.binary(), st.sampled_from([AIS, rmc(T), tagged(T, 1), b""]), st.binary())
def test_no_line_raises(before, middle, after):
    stamp_of(before + middle + after)
