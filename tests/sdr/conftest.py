import pytest

from aismixer.system import dongles
from tests.sdr.bench import Decoder, Usb


@pytest.fixture
def usb(tmp_path, monkeypatch):
    bus = Usb(tmp_path / "usb")
    monkeypatch.setattr(dongles, "USB_DEVICES", bus.devices)
    monkeypatch.setattr(dongles, "USB_NODES", bus.nodes)
    return bus


@pytest.fixture
def decoder(tmp_path, monkeypatch):
    stand_in = Decoder(tmp_path / "bin")
    monkeypatch.setenv("PATH", str(stand_in.folder))
    return stand_in
