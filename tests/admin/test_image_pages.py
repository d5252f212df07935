"""The pages for updates and remote access, on the real actions and an image in a folder."""

import errno
import random

import pytest

from aismixer.actions import this_machine
from aismixer.actions.protocol import ActionFailed
from aismixer.actions.tunnel import ImageTunnel
from aismixer.actions.updates import ImageUpdates
from aismixer.appliance.store import Store
from tests.appliance.conftest import PRIVATE_KEY, TUNNEL
from tests.updates.station import Station

URL = "https://updates.example.net/a.raucb"


@pytest.fixture
def station(tmp_path):
    station = Station(tmp_path / "station").flash()
    station.power_on()
    return station


@pytest.fixture
def page(box, station):
    store = Store(station.data)
    return box(
        "forwarders: [{host: 127.0.0.1, port: 9}]",
        image_parts=(ImageUpdates(store, station), ImageTunnel(store, station, station.clock)),
    )


def run_the_unit(station):
    (unit,) = station.restarted
    station.restarted.clear()
    return station.run_unit(unit.removeprefix("aismixer-update@").removesuffix(".service"))


def test_only_an_image_with_two_slots_offers_them(box, page):
    assert all(path in page.owner.get("/").html for path in ("/updates", "/tunnel"))
    other = box(name="other.yaml").owner
    assert "/updates" not in other.get("/").html and "two slots" in other.get("/updates").text


def test_the_image_s_own_config_gets_both(station, monkeypatch):
    monkeypatch.setattr(this_machine, "Host", lambda: station)
    config = station.current / "aismixer/config.yaml"
    actions = this_machine.actions_for(config, station.clock, Store(station.data))
    assert actions.updates().image.version == "1.0" and actions.tunnel() is None


def test_a_bundle_is_uploaded_installed_and_left_again(page, station):
    assert "Choose a bundle first" in page.owner.upload("/updates", b"", "/updates/upload").text
    assert "under way" in page.owner.upload("/updates", b"2.0 works", "/updates/upload").text
    assert run_the_unit(station) and station.power_on() == ["2.0 works"]
    shown = page.owner.get("/updates")
    assert "runs 2.0, in slot B" in shown.text and "Go back to 1.0" in shown.text
    page.owner.submit(shown, source="rollback")
    assert run_the_unit(station) and station.power_on() == ["1.0 works"]


def test_a_large_one_arrives_whole_and_holds_off_another(page, station):
    data = random.Random(1).randbytes(5 << 20) + b"\r\n--cu"
    page.owner.upload("/updates", data, "/updates/upload")
    assert "another update" in page.owner.upload("/updates", b"x", "/updates/upload").text.lower()
    assert (station.data / "updates/upload.raucb").read_bytes() == data


def test_nothing_is_stored_for_a_stranger_a_wrong_token_or_too_much(page, station, monkeypatch):
    page.visitor().upload("/updates", b"x", "/updates/upload", token="none")
    assert "earlier session" in page.owner.upload("/updates", b"x", "/updates/upload", "none").text
    assert page.owner.submit("/updates", to="/updates/upload").status == 400
    too_long = {"Content-Length": str(1 << 30)}
    assert page.owner.ask("POST", "/updates/upload", b"", too_long).status == 413
    monkeypatch.setattr("aismixer.actions.updates.MAX_BUNDLE", 3)
    for offset, words in ((5, "another upload"), (0, "at most")):
        with pytest.raises(ActionFailed, match=words):
            page.actions.upload_bundle(offset, b"four")
    assert not (station.data / "updates/upload.raucb").exists() and not station.restarted


def test_an_upload_that_fills_the_card_is_removed(page, station, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "full")

    page.actions.upload_bundle(0, b"first")
    monkeypatch.setattr("os.fdatasync", fail)
    with pytest.raises(ActionFailed, match="no space"):
        page.actions.upload_bundle(5, b"second")
    assert not (station.data / "updates/upload.raucb").exists()


def test_a_refusal_is_shown_as_text(page, station):
    page.owner.upload("/updates", b"<b>2.0 works pi5", "/updates/upload")
    assert not run_the_unit(station) and not (station.data / "updates/upload.raucb").exists()
    shown = page.owner.get("/updates/progress")
    assert "<b>2.0 was refused: it is for aismixer-pi5" in shown.text


def test_a_url_and_a_window_are_checked_and_used(page, station):
    for source in ("url", "rollback", "upload", "card", "../x"):
        assert "nothing to install" in page.owner.submit("/updates", source=source).text
    wrong = page.owner.submit("/updates", update_url="example.net", update_window="at night")
    assert wrong.faults.keys() == {"update_url", "update_window"}
    saved = page.owner.submit("/updates", update_url=URL, update_window="2:00 to 4:00")
    assert (saved.values["update_url"], saved.values["update_window"]) == (URL, "02:00-04:00")
    (station.root / "served").write_text("1.0 works")
    page.owner.submit(saved, source="url")
    assert not run_the_unit(station) and "had version 1.0" in page.owner.get("/updates").text


def test_a_tunnel_is_set_and_turned_off_and_its_key_is_never_shown(page, station, monkeypatch):
    monkeypatch.setattr(station, "run", lambda *_: f"key\t{station.clock.time() - 50:.0f}")
    assert "is off" in page.owner.get("/tunnel").text
    wrong = page.owner.submit("/tunnel", text=TUNNEL + "PostUp = x")
    assert wrong.faults["text"].startswith("Line 9: A station runs no commands")
    saved = page.owner.submit("/tunnel", text=TUNNEL)
    assert "10.8.0.2, through vpn.example.net:51820" in saved.text and "50 s ago" in saved.text
    assert PRIVATE_KEY not in wrong.html + saved.html
    assert page.owner.submit("/tunnel", text="").faults and station.read("system/wireguard.conf")
    assert "Remote access is off" in page.owner.submit("/tunnel", off="1").text
    assert station.restarted == ["aismixer-tunnel.service"] * 2
