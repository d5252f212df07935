"""Gives a mixer a wall clock that the drill can set. Its monotonic clock stays true."""

import struct
from pathlib import Path

from tools.drill.programs import Program
from tools.drill.sandbox import FOLDER

DAY = 86_400


def give_own_clock(mixer: Program) -> None:
    (path := FOLDER / f"{mixer.name}.clock").touch()
    set_clock(mixer, 0)
    mixer.environment["DRILL_CLOCK"] = str(path)
    mixer.environment["PYTHONPATH"] = str(Path(__file__).with_name("own_clock"))


def set_clock(mixer: Program, seconds_ahead: float) -> None:
    with (FOLDER / f"{mixer.name}.clock").open("r+b") as file:
        file.write(struct.pack("d", seconds_ahead))
