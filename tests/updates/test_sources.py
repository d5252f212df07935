"""Updates that come with nobody at a terminal."""

import pytest

from aismixer.appliance import settings
from aismixer.config.faults import ConfigError
from aismixer.health import update_reasons
from aismixer.health.image import Outcome
from aismixer.updates.rauc import NotInstalled

HOUR = 3600
URL = "update_url = https://updates.example.net/a.raucb\n"


def offer(station, content, window="08:00-09:00"):
    """The fake clock starts at 08:00."""
    (station.root / "served").write_text(content)
    assert station.boot({"settings.txt": f"{URL}update_window = {window}"}).startswith("Result: OK")


def names_in(folder):
    return {path.name for path in folder.iterdir()} - {"report.txt"}


def test_a_bundle_on_the_card_is_installed_once(station):
    assert "ignored" not in station.boot({"New.RAUCB": "2.0 works", "._New.RAUCB": "a Mac's"})
    assert station.run_unit("card") and names_in(station.folder) == {"._New.RAUCB"}
    assert station.power_on() == ["2.0 works"]
    station.drop({"again.raucb": "2.0 works"})
    assert not station.run_unit("card") and station.rauc.installed == ["2.0"]


def test_one_that_is_refused_is_set_aside_and_one_that_is_not_at_fault_stays(station):
    station.drop({"a.raucb": "2.0 works pi5"})
    assert not station.run_unit("card") and "was refused: it is for aismixer-pi5" in station.report
    assert "ignored" not in station.boot({"b.raucb": "2.0 works"})
    (station.current / "system/update_certificate.pem").unlink()
    assert not station.run_unit("card") and "trusts no certificate" in station.report
    assert names_in(station.folder) == {"a.raucb.refused", "b.raucb"}


@pytest.mark.parametrize(
    ("version", "is_taken"),
    [
        *((older, False) for older in ("1.0", "0.9.9", "1.0~rc1")),
        *((newer, True) for newer in ("1.0.1", "10.0", "1.0+1", "1.1~rc1")),
    ],
)
def test_only_a_newer_version_is_taken_from_the_url(station, version, is_taken):
    offer(station, f"{version} works")
    assert station.run_unit("url") == is_taken and station.slots.record().offered == version


@pytest.mark.parametrize(
    ("window", "is_taken"),
    [
        ("08:00-08:30", True),
        ("07:00-08:00", False),
        ("22:00-8:01", True),
        ("08:01 \u2013 07:59 UTC", False),
        ("00:00-24:00", True),
        ("", False),
    ],
)
def test_the_timer_installs_only_within_the_window(station, window, is_taken):
    offer(station, "2.0 works", window)
    assert station.run_unit("window") == is_taken


def test_the_timer_leaves_a_version_that_has_failed_or_been_left(station):
    offer(station, "2.0 hangs", "00:00-24:00")
    assert station.run_unit("window") and station.power_on()[-1] == "1.0 works"
    assert not station.run_unit("window")
    offer(station, "2.1 works", "00:00-24:00")
    assert station.run_unit("window") and station.power_on() == ["2.1 works"]
    assert station.run_unit("rollback") and station.power_on() == ["1.0 works"]
    assert not station.run_unit("window") and station.run_unit("url")


@pytest.mark.parametrize("outcome", [Outcome.FAILED, Outcome.REFUSED])
def test_a_download_that_went_wrong_is_tried_again_the_next_day(station, monkeypatch, outcome):
    def fail(_):
        raise NotInstalled(outcome, update_reasons.DAMAGED)

    offer(station, "2.0 works")
    with monkeypatch.context() as patch:
        patch.setattr(station.rauc, "install", fail)
        assert not station.run_unit("window")
    station.clock.advance(HOUR / 4)
    assert not station.run_unit("window")
    station.clock.advance(24 * HOUR)
    assert station.run_unit("window")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("update_window = 02:00-04:00", "needs update_url too"),
        (f"{URL}update_window = 2-4", "such as 02:00-04:00"),
        (f"{URL}update_window = 02:00-02:10", "at least 30 minutes"),
        (f"{URL}update_window = 02:00-02:00", "at least 30 minutes"),
        (f"{URL}update_window = 02:00-24:30", "such as 02:00-04:00"),
        ("update_url = example.net/a?token=secret", "such as https://"),
        ("update_url = https://example.net/a secret", "such as https://"),
        ("update_url = https://example.net:secret/", "such as https://"),
        ("update_url = file:///secret", "such as https://"),
    ],
)
def test_a_bad_setting_names_its_cause_and_no_token(text, words):
    with pytest.raises(ConfigError, match=words) as refusal:
        settings.read(text.encode(), "settings.txt")
    assert "secret" not in str(refusal.value)
