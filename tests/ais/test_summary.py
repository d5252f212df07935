import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aismixer.ais.summary import Summary, summarise
from tests.support.ais import sentence

ARMOUR = "".join(map(chr, [*range(48, 88), *range(96, 120)]))
REPORT = "13u?etPv2;0n:dDPwUM1U1Cb069D"


@pytest.mark.parametrize("message_type", [1, 2, 3, 4, 5, 9, 11, 14, 18, 19, 21, 27])
@settings(max_examples=60)
@given(st.randoms(use_true_random=False).map(lambda r: "".join(r.choices(ARMOUR, k=70))))
def test_it_agrees_with_pyais(message_type, rest):
    pyais = pytest.importorskip("pyais")
    payload = ARMOUR[message_type] + rest
    theirs, ours = pyais.decode(sentence(f"1,1,,A,{payload},0")), summarise(payload)
    assert (ours.type, ours.mmsi) == (theirs.msg_type, theirs.mmsi)
    if hasattr(theirs, "lat") and abs(theirs.lat) <= 90 and abs(theirs.lon) <= 180:
        assert ours.position == pytest.approx((theirs.lat, theirs.lon), abs=1e-6)
    else:
        assert ours.position is None


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        ("", Summary()),
        (REPORT[:6], Summary(1)),
        (REPORT[:7], Summary(1, 265547250)),
        (REPORT[:19], Summary(1, 265547250)),
        (REPORT[:20], (1, 265547250, pytest.approx((57.660353, 11.832977), abs=1e-6))),
        (REPORT.replace("?", "X"), Summary()),
    ],
)
def test_a_short_or_broken_payload_gives_what_it_holds(payload, expected):
    assert summarise(payload) == expected


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)))
def test_no_payload_raises_and_only_armour_decodes(payload):
    assert (summarise(payload).type is not None) == bool(
        payload and set(payload[:40]) <= set(ARMOUR)
    )
