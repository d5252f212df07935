import os

import pytest

from tests.updates.station import Station


@pytest.fixture
def station(tmp_path, monkeypatch):
    """It runs version 1.0 in slot A."""
    monkeypatch.setattr(os, "fsync", lambda _: None)  # For speed.
    station = Station(tmp_path / "station").flash()
    station.power_on()
    return station
