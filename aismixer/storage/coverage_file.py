"""Stores each source's coverage, which takes days to learn. Each save rewrites the file."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from aismixer.ais.geography import Position
from aismixer.chart.answers import Farthest, Level
from aismixer.chart.coverage import SECTORS, Learned
from aismixer.chart.usual import DAYS_KEPT
from aismixer.jsonform import to_json
from aismixer.storage import database
from aismixer.storage.faults import explaining_errors

FORMAT = database.Format(b"AISc", 1, "CREATE TABLE sources (name, learned);")
FILE_NAME = "coverage.sqlite"


def load_coverage(state_dir: Path) -> dict[str, Learned]:
    """Read the coverage, leaving out what is damaged. This blocks, and raises StorageFault."""
    path, found = state_dir / FILE_NAME, {}
    with explaining_errors(state_dir):
        try:
            if not path.exists():
                return {}
            database.check_format(path, FORMAT)
            with database.transaction(path) as file:
                rows = database.checked(path, file.execute("SELECT * FROM sources"), str, bytes)
        except database.Damaged as error:
            database.set_aside(error)
            return {}
    for name, data in rows:
        with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError):
            found[name] = _learned_from(json.loads(data))
    return found


def save_coverage(state_dir: Path, sources: Mapping[str, Learned]) -> None:
    """This blocks, and raises StorageFault."""
    path = state_dir / FILE_NAME
    with explaining_errors(state_dir):
        try:
            if not path.exists():
                database.create(path, FORMAT)
            database.check_format(path, FORMAT)
            with database.transaction(path) as file:
                file.execute("DELETE FROM sources")
                rows = ((name, to_json(learned)) for name, learned in sources.items())
                file.executemany("INSERT INTO sources VALUES (?, ?)", rows)
        except database.Damaged as error:
            database.set_aside(error)
            raise


def _learned_from(data: Any) -> Learned:
    best, antenna = data["best"], data["antenna"]
    return Learned(
        antenna=_position(antenna) if antenna else None,
        ranges=[_number(data["ranges"][sector]) for sector in range(SECTORS)],
        best=None if best is None else _farthest(best),
        usual=[[_level(each) for each in data["usual"][hour][-DAYS_KEPT:]] for hour in range(24)],
    )


def _farthest(data: Any) -> Farthest:
    return Farthest(
        nm=_number(data["nm"]),
        bearing=_number(data["bearing"]),
        mmsi=int(data["mmsi"]),
        name=None if data["name"] is None else str(data["name"]),
        position=_position(data["position"]),
        time=_number(data["time"]),
    )


def _level(data: Any) -> Level:
    nm = data["range"]
    return Level(_number(data["per_minute"]), None if nm is None else _number(nm))


def _position(data: Any) -> Position:
    lat, lon = _number(data[0]), _number(data[1])
    if abs(lat) > 90 or abs(lon) > 180:
        raise ValueError("not a position")
    return lat, lon


def _number(data: Any) -> float:
    if not math.isfinite(data):
        raise ValueError("not a finite number")
    return float(data)
