"""A job is ended before each of its changes to a file in turn, with no chance to clean up."""

import itertools
import os
from pathlib import Path

import pytest

from aismixer.actions.card_join import join_from_card
from aismixer.actions.local import LocalActions
from aismixer.appliance.store import Store
from aismixer.joining.code import pin_of
from aismixer.joining.station import Enrolled
from aismixer.system.passwords import is_right
from tests.appliance.conftest import Box
from tests.support.clock import FakeClock
from tests.support.power import is_cut_short
from tests.support.uplink import point_of

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.mark.parametrize("first_boot", [True, False])
def test_a_cut_leaves_old_or_new_and_the_next_boot_finishes(
    host, everything, tmp_path, monkeypatch, first_boot
):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # For speed. The test below covers it.
    if not first_boot:
        host.boot(everything("old"))
    host.drop(everything("new"))
    whole = host.clone(tmp_path / "whole")
    whole.boot()
    old, new, outcomes = host.in_force(), whole.in_force(), []

    for step in itertools.count():
        card = host.clone(tmp_path / str(step))
        if not is_cut_short(card.boot, step):
            break
        left = card.in_force()
        if first_boot and left != new:  # It may have made a key of its own by now.
            left.pop("aismixer/keys/aismixer_private.pem", None)
        assert left in (old, new), step
        outcomes.append(left == new)
        if left == new or not first_boot:
            age = "new" if left == new else "old"
            assert is_right(f"{age}-admin-secret", card.read("aismixer/admin/password").strip())
            assert f"{age}.example.net" in card.read("join.json"), step

        assert card.boot().startswith("Result: OK"), step
        assert card.in_force() == new, step
        assert (card.root / "etc/shadow").read_text() == (whole.root / "etc/shadow").read_text()
        names = {path.name for path in card.folder.iterdir()}
        assert names == {path.name for path in whole.folder.iterdir()}, step
        assert "secret" not in (card.folder / "settings.txt").read_text(), step
        assert len(list(card.data.glob("settings.*"))) == 1, step

    assert outcomes == sorted(outcomes)
    assert outcomes.count(False) > 30 and outcomes.count(True) > 30


def cards_cut_in(job, host, tmp_path):
    """A copy of the card for each place at which `job(card)` can be cut, and one where it ends."""
    for step in itertools.count():
        card = host.clone(tmp_path / str(step))
        was_cut = is_cut_short(lambda: job(card), step)  # noqa: B023
        yield card
        if not was_cut:
            return


@pytest.mark.parametrize("is_confirmed", [True, False])
def test_a_cut_in_a_trial_brings_back_the_old_network(host, tmp_path, monkeypatch, is_confirmed):
    def trial(card):
        box = Box(card)
        box.machine.change({"hostname": "new", "wifi_password": "new-wifi-secret"})
        box.run_unit(5)
        if is_confirmed:
            box.machine.confirm()
        box.clock.advance(120)
        box.run_unit()

    monkeypatch.setattr(os, "fsync", lambda _: None)
    wifi = "wifi_name = Pier\nwifi_country = DE\nwifi_password = old-wifi-secret\n"
    host.boot({"settings.txt": f"hostname = old\n{wifi}"})
    whole = host.clone(tmp_path / "whole")
    trial(whole)
    old, last, outcomes = host.in_force(), whole.in_force(), []
    assert (last != old) == is_confirmed

    for card in cards_cut_in(trial, host, tmp_path):
        is_touched = card.read("system/hostname") != "old\n"
        assert card.boot().startswith("Result: OK")
        assert card.in_force() in (old, last) and not list(card.current.glob("**/.*"))
        assert Box(card).machine.settings().confirm_within is None
        outcomes.append(card.in_force() != old)
        if is_touched and card.in_force() == old:
            assert card.hostnames == ["old"]
    # Only the one flush that follows the confirming comes after the point of no return.
    assert outcomes == sorted(outcomes) and outcomes.count(True) == (2 if is_confirmed else 0)
    assert len(outcomes) > 25


def test_a_join_that_is_cut_is_finished_at_the_next_boot(host, code, tmp_path, monkeypatch):
    def join(card):
        actions = LocalActions(card.current / "aismixer/config.yaml", FakeClock())
        join_from_card(actions, card.folder, Store(card.data), card, None)

    enrolled = Enrolled("pier_4", code.host, code.port, point_of("hub"))
    monkeypatch.setattr("aismixer.actions.joining.enrol", lambda *_: enrolled)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    host.boot({"join.txt": code._replace(pin=pin_of(enrolled.hub_key)).as_text()})
    cuts = 0
    for card in cards_cut_in(join, host, tmp_path):
        card.boot()
        if card.restarted:
            join(card)
        assert "JOINED hub.example.net as 'pier_4'" in (card.folder / "report.txt").read_text()
        assert card.read("aismixer/config.yaml").count("type: uplink") == 1
        assert "AIS1" not in card.read("join.json")
        cuts += 1
    assert cuts > 15


def test_nothing_counts_on_a_write_that_may_not_have_reached_the_card(
    host, everything, monkeypatch
):
    """A real cut also loses whatever was not synced, which ending a process does not."""
    host.boot(everything("old"))
    in_old, in_new, key_left = set(), set(), []
    old = host.current.resolve()

    def record(descriptor):
        path = Path(f"/proc/self/fd/{descriptor}").readlink()
        (in_old if host.current.resolve() == old else in_new).add(path)
        if path == host.data.resolve() and path in in_new:
            key_left.append((host.folder / "aismixer_private.pem").exists() and old.exists())

    monkeypatch.setattr(os, "fsync", record)
    host.boot(everything("new"))
    new = host.current.resolve()
    assert {new, *new.rglob("*")} <= in_old
    assert key_left == [True]
