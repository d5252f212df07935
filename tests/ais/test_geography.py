import pytest

from aismixer.ais.geography import bearing, distance_nm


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
