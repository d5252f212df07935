"""The rule of the whole suite: an addition passes, and any other change fails."""

import pytest

from tests.compat.support.release import differences

RELEASED = {"row": {"total": 1}, "order": ["a", "b"]}


def test_a_new_field_passes():
    now = {"row": {"total": 1, "code": "new"}, "order": ["a", "b"], "verdict": "ok"}
    assert list(differences(RELEASED, now, "report")) == []


@pytest.mark.parametrize(
    "change",
    [
        {"row": {}},
        {"row": None},
        {"row": {"total": 2}},
        {"row": {"total": 1.0}},
        {"row": {"total": True}},
        {"order": ["b", "a"]},
        {"order": ["a", "b", "c"]},
    ],
    ids=str,
)
def test_any_other_change_fails(change):
    assert len(list(differences(RELEASED, {**RELEASED, **change}, "report"))) > 0
