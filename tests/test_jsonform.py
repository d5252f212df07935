import json
from dataclasses import dataclass

import pytest

from aismixer.health.condition import State
from aismixer.jsonform import from_json, to_json


@dataclass(frozen=True)
class Leg:
    state: State
    totals: dict[str, int]


@dataclass(frozen=True)
class Voyage:
    name: str
    legs: list[Leg]
    last: Leg | None


LEG, LEG_DATA = Leg(State.DOWN, {"sent": 1}), {"state": "down", "totals": {"sent": 1}}


def test_the_form_is_compact_and_on_one_line():
    expected = b'{"name":"a\\n","legs":[{"state":"down","totals":{"sent":1}}],"last":null}'
    assert to_json(Voyage("a\n", [LEG], None)) == expected


@pytest.mark.parametrize("last", [None, LEG])
def test_a_value_comes_back_with_its_types(last):
    voyage = Voyage("Förde", [LEG], last)
    copy = from_json(Voyage, json.loads(to_json(voyage)))
    assert copy == voyage and copy.legs[0].state is State.DOWN


def test_unknown_fields_are_passed_over():
    assert from_json(Leg, {**LEG_DATA, "newer": 1}) == LEG


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"last": {"state": "down"}}, TypeError),
        ({"legs": None}, TypeError),
        ({"legs": [3]}, TypeError),
        ({"last": {**LEG_DATA, "state": "sunk"}}, ValueError),
    ],
)
def test_another_shape_is_refused(change, error):
    with pytest.raises(error):
        from_json(Voyage, {"name": "a", "legs": [], "last": None, **change})
