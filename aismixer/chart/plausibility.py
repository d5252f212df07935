"""Tells the positions that a vessel can have had from those of a jammed or unset GPS."""

from enum import StrEnum

from aismixer.ais.geography import Position, distance_nm

SHIP_KNOTS, AIRCRAFT_KNOTS = 70.0, 500.0
_SLACK_NM = 1.0
_SLACK_DEGREES = _SLACK_NM / 60 / 1.5
"""A move of less than this in both latitude and longitude is within the slack everywhere."""
_NULL_ISLAND = 0.05
_MOST_REPORTS = 1000
"""A course with more reports than this is believed, however long the other one was."""


class Impossible(StrEnum):
    """Why a position is left out of the coverage."""

    NULL_ISLAND = "null_island"
    LEAP = "leap"
    TOO_FAR = "too_far"


def is_null_island(position: Position) -> bool:
    """A GPS with no fix often gives 0, 0."""
    return abs(position[0]) < _NULL_ISLAND and abs(position[1]) < _NULL_ISLAND


class Course:
    """A run of positions, each within reach of the one before."""

    __slots__ = ("position", "reports", "time")

    def __init__(self, position: Position, time: float) -> None:
        self.position, self.time, self.reports = position, time, 1

    def follow(self, position: Position, time: float, knots: float) -> bool:
        """Add the position, if it is within reach."""
        lat, lon = self.position
        if abs(position[0] - lat) > _SLACK_DEGREES or abs(position[1] - lon) > _SLACK_DEGREES:
            reach = _SLACK_NM + knots * abs(time - self.time) / 3600
            if distance_nm(self.position, position) > reach:
                return False
        self.position, self.time = position, time
        self.reports += 1
        return True


class Plausibility:
    """Judges one vessel's positions.

    After an impossible leap there are two courses, and the one with more reports is believed. So a
    ship that is jammed for a while stays suspect, and one whose first position was false is
    believed after its next two.
    """

    __slots__ = ("believed", "rival")

    def __init__(self) -> None:
        self.believed: Course | None = None
        self.rival: Course | None = None

    def accepts(self, position: Position, time: float, knots: float) -> bool:
        if self.believed is None:
            self.believed = Course(position, time)
        elif self.believed.follow(position, time, knots):
            self.rival = None
        elif self.rival is None or not self.rival.follow(position, time, knots):
            self.rival = Course(position, time)
        elif self.rival.reports > min(self.believed.reports, _MOST_REPORTS):
            self.believed, self.rival = self.rival, None
        return self.rival is None
