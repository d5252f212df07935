"""The files that Raspberry Pi Imager's dialog saves at the top of the boot partition."""

import itertools
import os

import pytest

from tests.support.power import is_cut_short
from tests.support.process import ROOT

KEY = "5ea5a17" * 9 + "0"
FACTORY_SETTINGS = (ROOT / "image/overlay/boot/firmware/aismixer/settings.txt").read_text()
USER_DATA = """#cloud-config
hostname: Pier-4
manage_etc_hosts: true
packages:
- avahi-daemon
apt:
  conf: |
    Acquire {
      Check-Date "false";
    };
timezone: Europe/Oslo
users:
- default
- name: pi
  groups: users,adm,dialout
  passwd: "$y$j9T$a-crypted-password"
  ssh_authorized_keys:
    - "SSH_KEY me@laptop"
runcmd:
  - [ sh, -c, "touch /never" ]
"""
NETWORK_CONFIG = f"""network:
  version: 2
  wifis:
    renderer: networkd
    wlan0:
      dhcp4: true
      regulatory-domain: "NO"
      access-points:
        "'Kai' #7: S\\u00fcd ":
          password: "{KEY}"
          hidden: true
      optional: true
"""


@pytest.fixture
def imaged(host, ssh_key):
    def save(user_data=USER_DATA, network_config=NETWORK_CONFIG):
        host.drop({"../user-data": user_data.replace("SSH_KEY", ssh_key)})
        host.drop({"../network-config": network_config, "settings.txt": FACTORY_SETTINGS})
        return host

    return save


def everything_on_fat(host):
    return "".join(path.read_text() for path in host.folder.parent.rglob("*") if path.is_file())


def test_its_settings_are_imported_and_its_secrets_removed(imaged, ssh_key):
    host = imaged()
    assert "name and password are not used" in host.boot()
    assert host.read("system/hostname") == "pier-4\n" and host.hostnames == ["pier-4"]
    wifi = host.read("system/wpa_supplicant.conf")
    assert all(
        part in wifi for part in ("country=NO", "'Kai' #7: Süd ".encode().hex(), f"psk={KEY}")
    )
    assert host.read("system/ssh_keys") == f"{ssh_key} me@laptop\n"
    left, in_force = everything_on_fat(host), host.in_force()
    assert KEY not in left and "crypted" not in left and "wifi_password = (stored)" in left

    assert "Nothing new" in host.boot()
    edited = (host.folder / "settings.txt").read_text() + "# A change of no account.\n"
    assert "Imported settings.txt" in host.boot({"settings.txt": edited})
    assert host.in_force() == in_force


def test_the_folder_s_own_values_win_and_its_wifi_is_not_mixed(imaged, ssh_key):
    host = imaged()
    host.boot({"settings.txt": "wifi_name = Open\nwifi_country = DE\n", "ssh_keys.txt": ssh_key})
    assert "key_mgmt=NONE" in host.read("system/wpa_supplicant.conf")
    assert host.read("system/hostname") == "pier-4\n"
    assert host.read("system/ssh_keys") == f"{ssh_key}\n"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Pier-4", "pier 4", "user-data:2: hostname is 'pier 4'"),
        ("Pier-4", "[a]", "user-data:2: hostname must be one line"),
        ("SSH_KEY", "ssh-ed25519 AAAA", "user-data:18: this key is cut short"),
        (KEY, "short", "network-config:10: wifi_password must be 8 to 63"),
        ("#7", "\\nhostname = x", "wifi_name has an invisible character"),
        ('      regulatory-domain: "NO"\n', "", "wifi_name needs wifi_country"),
        ("      optional: true", "        other: {}", "one Wi-Fi network"),
        ("  wifis:", "\twifis:", "network-config:3:"),
    ],
)
def test_a_fault_in_them_stops_the_whole_import(imaged, old, new, words):
    host = imaged(USER_DATA.replace(old, new), NETWORK_CONFIG.replace(old, new))
    report = host.boot({"config.yaml": "station_id: new\n"})
    assert "REFUSED" in report and words in report and KEY not in report
    assert host.read("aismixer/config.yaml") == "station_id: factory\n"
    assert (host.folder.parent / "user-data").exists()


def test_a_fault_in_the_folder_keeps_them_for_the_next_boot(imaged):
    host = imaged()
    assert "REFUSED" in host.boot({"config.yaml": "fowarders: []\n"}) and not host.hostnames
    assert "OK" in host.boot({"config.yaml": "{}"}) and host.hostnames == ["pier-4"]


def test_a_dialog_that_was_left_empty_changes_nothing(imaged):
    host = imaged("#cloud-config\n", "")
    assert host.boot().startswith("Result: OK") and host.read("system/hostname") == "aismixer\n"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_cut_the_next_boot_finishes(imaged, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    imaged().boot({"../user-data": "", "../network-config": ""})
    host = imaged()
    whole = host.clone(tmp_path / "whole")
    whole.boot()
    for step in itertools.count():
        card = host.clone(tmp_path / str(step))
        if not is_cut_short(card.boot, step):
            break
        assert card.boot().startswith("Result: OK"), step
        assert card.in_force() == whole.in_force() and KEY not in everything_on_fat(card), step
    assert step > 40
