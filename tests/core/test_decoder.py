import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aismixer.core.decoder import Decoded, decode
from aismixer.core.geography import bearing, distance_nm
from tests.support.ais import sentence

ARMOUR = "".join(map(chr, [*range(48, 88), *range(96, 120)]))
REPORT = "13u?etPv2;0n:dDPwUM1U1Cb069D"


@pytest.mark.parametrize("message_type", [1, 2, 3, 4, 5, 9, 11, 14, 18, 19, 21, 27])
@settings(max_examples=60)
@given(st.randoms(use_true_random=False).map(lambda r: "".join(r.choices(ARMOUR, k=70))))
def test_it_agrees_with_pyais(message_type, rest):
    pyais = pytest.importorskip("pyais")
    payload = ARMOUR[message_type] + rest
    theirs, ours = pyais.decode(sentence(f"1,1,,A,{payload},0")), decode(payload)
    assert (ours.type, ours.mmsi) == (theirs.msg_type, theirs.mmsi)
    if hasattr(theirs, "lat") and abs(theirs.lat) <= 90 and abs(theirs.lon) <= 180:
        assert ours.position == pytest.approx((theirs.lat, theirs.lon), abs=1e-6)
    else:
        assert ours.position is None


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        ("", Decoded()),
        (REPORT[:6], Decoded(1)),
        (REPORT[:7], Decoded(1, 265547250)),
        (REPORT[:19], Decoded(1, 265547250)),
        (REPORT[:20], (1, 265547250, pytest.approx((57.660353, 11.832977), abs=1e-6))),
        (REPORT.replace("?", "X"), Decoded()),
    ],
)
def test_a_short_or_broken_payload_gives_what_it_holds(payload, expected):
    assert decode(payload) == expected


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)))
def test_no_payload_raises_and_only_armour_decodes(payload):
    assert (decode(payload).type is not None) == bool(payload and set(payload[:40]) <= set(ARMOUR))


@pytest.mark.parametrize(
    ("start", "end", "nm", "degrees"),
    [
        ((54, 10), (55, 10), 60.04, 0),
        ((0, 179.5), (0, -179.5), 60.04, 90),
        ((60, 1), (60, 0), 30.02, 270.43),
    ],
)
def test_distance_and_bearing(start, end, nm, degrees):
    assert (distance_nm(start, end), bearing(start, end)) == pytest.approx((nm, degrees), abs=0.01)
