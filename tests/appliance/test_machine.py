"""The host name and the network, changed from the set-up page."""

import json
from pathlib import Path

import pytest

from aismixer.actions.local import LocalActions
from aismixer.actions.protocol import ActionFailed, Rejected
from aismixer.actions.this_machine import actions_for
from aismixer.appliance.host import TRIAL_UNIT, Host
from aismixer.appliance.store import Store
from tests.appliance.conftest import Box, FakeHost
from tests.compat.support.card import unpack

FULL = {
    "hostname": "pier-4",
    "wifi_name": 'Hafen "Süd" ',
    "wifi_password": " sea #salt ",
    "wifi_country": "DE",
    "ethernet_address": "192.0.2.50/24",
    "wifi_address": "2001:db8::50/64",
    "gateway": "2001:db8::1",
    "dns": "192.0.2.1 2001:db8::1",
}
SHOWN = FULL | {"wifi_password": "(stored)"}


def test_the_page_makes_the_same_files_as_the_card(box, tmp_path):
    other = box.host.clone(tmp_path / "other")
    other.boot({"settings.txt": "".join(f'{key} = "{value}"\n' for key, value in FULL.items())})
    box.keep(FULL)
    assert box.machine.settings().values == SHOWN == Box(other).machine.settings().values
    assert box.host.in_force().items() <= other.in_force().items()
    for name in ("passwords.json", "wpa_supplicant.conf"):
        assert (box.host.current / "system" / name).stat().st_mode & 0o077 == 0


def test_a_card_of_the_first_release_shows_its_settings_and_keeps_the_rest(tmp_path):
    host, card = FakeHost(tmp_path), Path(__file__).parents[1] / "compat/v1_0_0/card.json"
    host.data.mkdir()
    unpack(json.loads(card.read_text())["data"], host.data)
    box, before = Box(host), host.in_force()
    shown = box.machine.settings().values
    assert shown == {
        "hostname": "pier-4",
        "wifi_name": "Harbour Office",
        "wifi_password": "(stored)",
        "wifi_country": "DE",
        "ethernet_address": "192.0.2.50/24",
        "wifi_address": "198.51.100.50/24",
        "gateway": "192.0.2.1",
        "dns": "192.0.2.1 192.0.2.2",
    }
    box.keep({**shown, "hostname": "pier-5"})
    assert host.in_force() == before | {"system/hostname": b"pier-5\n"}
    assert host.applied == [{"hostname"}]


def test_a_form_that_changes_nothing_starts_no_trial(box):
    shown = box.machine.settings()
    assert shown.values == dict.fromkeys(FULL, "") | {"hostname": "aismixer"}
    assert box.machine.change({**shown.values, "hostname": "AISmixer.local"}) == shown
    assert shown.confirm_within is None and not box.host.restarted


def test_an_unconfirmed_change_is_undone_after_two_minutes_but_a_config_edit_stays(box):
    box.keep(FULL)
    host, before = box.host, box.host.in_force()
    host.restarted.clear()
    answer = box.machine.change({"hostname": "quay", "wifi_password": "a wrong one"})
    assert (answer.values, answer.confirm_within) == (SHOWN | {"hostname": "quay"}, 120)
    assert host.restarted == [TRIAL_UNIT]
    assert (host.current / "trial.json").stat().st_mode & 0o077 == 0

    assert not box.run_unit(1) and host.in_force() == before  # The answer is still on its way.
    assert not box.run_unit(118) and host.read("system/hostname") == "quay\n"
    assert box.machine.settings().confirm_within == 1
    actions = LocalActions(host.current / "aismixer/config.yaml", box.clock, box.machine)
    actions.save("station_id: edited\n", actions.settings().digest, {})

    assert box.run_unit(2)
    assert host.in_force() == before | {"aismixer/config.yaml": b"station_id: edited\n"}
    assert host.applied[1:] == 2 * [{"hostname", "wpa_supplicant.conf", "passwords.json"}]
    assert (actions.machine().values, actions.machine().confirm_within) == (SHOWN, None)


def test_a_confirmed_change_outlasts_a_reboot_and_the_cards_unchanged_file(box):
    box.host.boot({"settings.txt": "hostname = pier\n"})
    box.keep({"hostname": "quay"})
    assert box.run_unit(1)
    assert "Host name: quay.local" in box.host.boot()


def test_a_reboot_undoes_a_trial_and_says_so(box):
    box.machine.change({"hostname": "quay"})
    box.run_unit(5)
    box.machine.reboot()
    report = box.host.boot()
    assert "have been undone" in report and "Host name: aismixer.local" in report
    assert (box.host.reboots, box.host.hostnames) == (1, ["aismixer"])


def test_only_settings_that_are_in_force_can_be_confirmed(box):
    box.machine.change({"hostname": "quay"})
    with pytest.raises(ActionFailed, match="not in force yet"):
        box.machine.confirm()
    box.run_unit(5)
    box.clock.advance(115)
    for _ in ("before the unit has undone it", "and after"):
        with pytest.raises(ActionFailed, match="nothing is on trial"):
            box.machine.confirm()
        assert box.machine.settings().values["hostname"] == "aismixer"
        assert box.run_unit(1)


@pytest.mark.parametrize("wait, name", [(100, "quay"), (200, "aismixer")])
def test_a_second_change_is_undone_to_the_last_confirmed_settings(box, wait, name):
    box.keep(FULL | {"hostname": ""})
    before = box.host.in_force()
    box.machine.change({"hostname": "quay"})
    box.run_unit(5)
    box.clock.advance(wait)
    assert box.machine.change({"dns": "192.0.2.9"}).confirm_within == 120
    box.run_unit(5)
    assert box.host.read("system/hostname") == f"{name}\n"
    assert "DNS=192.0.2.9" in box.host.read("system/eth0.conf")
    assert box.run_unit() and box.host.in_force() == before


def test_a_change_that_cannot_be_applied_is_still_undone(box, monkeypatch):
    def refuse(_):
        raise OSError("networkctl failed")

    box.machine.change({"hostname": "quay"})
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(box.host, "apply_network", refuse)
        box.run_unit()
    box.clock.advance(120)
    assert box.run_unit(1) and box.host.read("system/hostname") == "aismixer\n"


def test_emptying_the_wifi_name_turns_it_off_and_drops_its_password(box):
    box.keep({key: FULL[key] for key in ("wifi_name", "wifi_password", "wifi_country")})
    box.keep({**box.machine.settings().values, "wifi_name": ""})
    assert box.host.read("system/wpa_supplicant.conf") == ""
    assert "salt" not in box.host.read("system/passwords.json")


def test_files_that_were_edited_by_hand_can_be_replaced(box):
    (box.host.current / "system/eth0.conf").write_text("Address=192.0.2.5/24\nAddress=::5/64\n")
    assert box.machine.settings().values["ethernet_address"] == "192.0.2.5/24 ::5/64"
    box.keep({"ethernet_address": ""})
    assert box.host.read("system/eth0.conf") == "[Network]\n"


@pytest.mark.parametrize(
    "values, keys",
    [
        ({"hostname": "a b", "dns": "nowhere"}, ["dns", "hostname"]),
        ({"hostname": "a\nb"}, ["hostname"]),
        ({"wifi_name": "Pier"}, ["wifi_name"]),
        ({"wifi_name": "\ud800"}, ["wifi_name"]),
        (FULL | {"wifi_password": "secret"}, ["wifi_password"]),
        (SHOWN, ["wifi_password"]),
        ({"ethernet_address": "192.0.2.5"}, ["ethernet_address"]),
        (FULL | {"gateway": "198.51.100.1"}, ["gateway"]),
        ({"console_password": "top-secret"}, ["console_password"]),
    ],
)
def test_each_fault_names_its_field_and_nothing_changes(box, values, keys):
    shown = box.machine.settings()
    with pytest.raises(Rejected) as caught:
        box.machine.change(values)
    assert [problem.file for problem in caught.value.problems] == keys
    assert "secret" not in str(caught.value)
    assert box.machine.settings() == shown and not box.host.restarted


def test_only_the_images_own_config_has_a_machine(box, tmp_path):
    (tmp_path / "etc").symlink_to(box.host.current / "aismixer")
    config, store = tmp_path / "etc/config.yaml", Store(box.host.data)
    (tmp_path / "config.yaml").touch()

    def has_machine(config, store):
        return actions_for(config, box.clock, store).settings().is_appliance

    assert has_machine(config, store)
    assert not has_machine(tmp_path / "config.yaml", store)
    assert not has_machine(config, Store(tmp_path / "none"))
    (box.host.data / "layout").write_text("2\n")
    assert not has_machine(config, store)


@pytest.mark.parametrize(
    "name, wanted",
    [
        ("hostname", ["quay"]),
        ("wlan0.conf", [("networkctl", "reload")]),
        (
            "wpa_supplicant.conf",
            [("systemctl", "--no-block", "restart", "wpa_supplicant@wlan0.service")],
        ),
    ],
)
def test_only_what_has_changed_is_disturbed(monkeypatch, name, wanted):
    done = []
    monkeypatch.setattr(
        "aismixer.appliance.host.Host.run", lambda _, *command: done.append(command)
    )
    monkeypatch.setattr("socket.sethostname", done.append)
    Host().apply_network({name: "quay\n"})
    assert done == wanted


def test_a_fault_in_wifi_does_not_hold_up_the_addresses(monkeypatch):
    done = []

    def run(_host, program, *_):
        if program == "systemctl":
            raise OSError("there is no such unit")
        done.append(program)

    monkeypatch.setattr(Host, "run", run)
    with pytest.raises(OSError):
        Host().apply_network({"wpa_supplicant.conf": "", "eth0.conf": ""})
    assert done == ["networkctl"]
