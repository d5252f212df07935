"""The map's table of vessels, and the cursor by which a page follows it."""

import pytest

from aismixer.chart import vessel_table
from aismixer.chart.chart import Chart
from tests.support.harbour import away, named, ship


def changed(answer):
    return [row.mmsi for row in answer.vessels]


def hear_each(sea, mmsis, course=90):
    sea.hear(*(ship(mmsi, away(5, 0), course) for mmsi in mmsis))


def test_only_changes_are_sent(sea):
    hear_each(sea, [1, 2, 3])
    first = sea.chart.changes_since("")
    assert (first.is_fresh, changed(first)) == (True, [1, 2, 3])
    nothing = sea.chart.changes_since(first.cursor)
    assert (nothing.is_fresh, nothing.has_more, changed(nothing)) == (False, False, [])
    sea.hear(named(2, "Skua"))
    (row,) = sea.chart.changes_since(nothing.cursor).vessels
    assert (row.mmsi, row.name, row.shiptype, row.speed, row.heading) == (2, "SKUA", 70, 12, 90)


def test_a_crowd_comes_in_parts_and_a_change_meanwhile_is_not_missed(sea, monkeypatch):
    monkeypatch.setattr(vessel_table, "MAX_IN_ANSWER", 2)
    hear_each(sea, range(1, 6))
    answers = [sea.chart.changes_since("")]
    hear_each(sea, [1, 3], course=91)
    for _ in range(2):
        answers.append(sea.chart.changes_since(answers[-1].cursor))
    assert [(changed(each), each.has_more) for each in answers] == [
        ([1, 2], True),
        ([4, 5], False),
        ([1, 3], False),
    ]


def test_a_client_that_is_slower_than_the_vessels_still_gets_to_the_end(sea, monkeypatch):
    monkeypatch.setattr(vessel_table, "MAX_IN_ANSWER", 2)
    hear_each(sea, range(1, 10))
    answer = sea.chart.changes_since("")
    assert answer.has_more
    hear_each(sea, range(1, 10), course=91)
    assert not sea.chart.changes_since(answer.cursor).has_more


def test_a_cursor_from_before_a_restart_starts_afresh(sea, clock):
    hear_each(sea, [1, 2, 3])
    cursor = sea.chart.changes_since("").cursor
    sea.chart = Chart(clock, "later", lambda _: (None, False))
    hear_each(sea, [4])
    answer = sea.chart.changes_since(cursor)
    assert (answer.is_fresh, changed(answer)) == (True, [4])


@pytest.mark.parametrize("cursor", ["-", "epoch", "epoch--1", "epoch-²", "epoch-" + "9" * 5000])
def test_a_cursor_that_makes_no_sense_starts_afresh(sea, cursor):
    hear_each(sea, [1])
    answer = sea.chart.changes_since(cursor)
    assert (answer.is_fresh, changed(answer)) == (True, [1])


def test_a_vessel_is_forgotten_after_an_hour_of_silence(sea):
    hear_each(sea, [1, 2])
    sea.wait(3599)
    sea.hear(named(1, "Skua"))
    assert set(sea.rows()) == {1, 2}
    sea.wait(1)
    assert (set(sea.rows()), sea.chart.vessel(2)) == ({1}, None)
    assert list(sea.chart.positions()) == []


def test_a_full_table_forgets_the_longest_silent(sea, monkeypatch):
    monkeypatch.setattr(vessel_table, "MAX_VESSELS", 3)
    hear_each(sea, [1, 2, 3])
    hear_each(sea, [1, 4], course=91)
    assert list(sea.rows()) == [3, 1, 4]
