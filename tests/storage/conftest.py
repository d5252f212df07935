import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from aismixer.storage import archive_file
from tests.storage.spooling import Station
from tests.storage.support import Mixer


@pytest.fixture
def place():
    """A folder that any user may write in. It is in memory if possible, where fsync is quick."""
    with TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as name:
        Path(name).chmod(0o777)
        yield Path(name)


@pytest.fixture
def mixer(place):
    mixer = Mixer(place / "state")
    yield mixer
    mixer.store.close()


@pytest.fixture
def small_segments(monkeypatch):
    monkeypatch.setattr(archive_file, "SEGMENT_ROWS", 100)
    monkeypatch.setattr(archive_file, "BLOCK_ROWS", 16)


@pytest.fixture
def station(place):
    station = Station(place / "state")
    yield station
    station.spool.close()
