import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.ingress.echo_mask import EchoMask
from tests.support.ais import other_nmea, sentence

SECRET = "login bob k7Qz-1700xPw4Lm"
AIS = sentence("1,1,,A,1k7Qz1700xPw4Lm,0")


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        (SECRET.encode(), b"[secret]"),
        (b"unknown token 'k7Qz-1700xPw4Lm'.", b"unknown token '[secret]'."),
        (b"BAD: K7QZ-17...", b"BAD:[secret]..."),
        (b"hello,Bob! bobbing along", b"hello,[secret]![secret]bing along"),
        (b"no such user", b"no such user"),
        (b"ok=k7Qz-170" + AIS, b"ok=[secret]" + AIS),
        (AIS + b",k7Qz-1700xPw4Lm", AIS + b",[secret]"),
        (b"\\s:k7Qz-1700xPw4Lm*00\\" + AIS, b"\\s:[secret]*00\\" + AIS),
        (b"$PACK,bob,k7Qz-1700xPw4Lm*00", b"$PACK,[secret],[secret]*00"),
    ],
)
def test_an_echo_is_masked(said, shown):
    assert EchoMask(SECRET).apply(said) == shown


@pytest.mark.parametrize(
    "line",
    [AIS, b"\\c:1700000000*00\\" + AIS, AIS + b",r1,1700000000", other_nmea("GPZDA,170000,01")],
)
def test_traffic_that_resembles_the_secret_by_chance_is_left_alone(line):
    assert EchoMask(SECRET).apply(line) == line


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), min_size=4), st.binary())
def test_no_secret_survives_and_ais_always_does(secret, noise):
    masked = EchoMask(secret).apply(noise + b" " + secret.encode() + b" " + AIS)
    assert masked.endswith(AIS)
    assert all(secret.encode() not in part for part in masked[: -len(AIS)].split(b"[secret]"))
