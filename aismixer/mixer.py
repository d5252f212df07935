"""Runs the mixer from Python, with a processor of your own if you wish. This module is public."""

import os
from pathlib import Path

from aismixer.cli.common import exit_status_of
from aismixer.core import DataPlaneProcessor
from aismixer.core.custom_engine import CustomEngine
from aismixer.runtime.mixer import serve_mixer
from aismixer.system.clock import SYSTEM_CLOCK

__all__ = ["run"]


def run(config: str | os.PathLike[str], processor: DataPlaneProcessor | None = None) -> int:
    """Do what `aismixer run --config CONFIG` does, and give its exit status.

    Call this from the main thread, since it takes over SIGTERM, SIGINT, SIGHUP and logging.
    """
    engine = None if processor is None else CustomEngine(processor)
    return exit_status_of(lambda: serve_mixer(Path(config), SYSTEM_CLOCK, engine))
