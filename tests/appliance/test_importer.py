import errno
import os
import shutil
import subprocess

import pytest

from aismixer.appliance import staging
from aismixer.appliance.host import Host
from aismixer.udpsec import keys

KEY = "aismixer/keys/aismixer_private.pem"


def public_key_of(pem):
    return keys.as_text(keys.point_of(keys.parse_private(pem.encode())))


def test_each_card_makes_its_own_keys_once(box, tmp_path):
    other = box.clone(tmp_path / "other")
    report = box.boot()
    assert f"Station public key: {public_key_of(box.read(KEY))}\n" in report
    assert "SSH: off" in report
    assert box.boot() == report
    differing = set(report.splitlines()) - set(other.boot().splitlines())
    assert {line.split(":")[0] for line in differing} >= {"SSH host key", "Station public key"}


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_openssh_reads_the_host_key_and_agrees_on_its_fingerprint(box):
    report = box.boot()
    command = ["ssh-keygen", "-lf", box.data / "identity/ssh_host_ed25519_key"]
    assert f"SSH host key: {subprocess.check_output(command, text=True).split()[1]}\n" in report


@pytest.mark.parametrize("start, end", [("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_a_full_folder_is_imported_and_its_secrets_removed(box, everything, start, end):
    files = everything("pier")
    report = box.boot({name: start + text.replace("\n", end) for name, text in files.items()})
    assert report.startswith("Result: OK. Imported")
    assert public_key_of(files["aismixer_private.pem"]) in report
    assert "ssh admin@pier.local" in report
    assert box.read(KEY) == files["aismixer_private.pem"]
    assert box.read("system/ssh_keys") == files["ssh_keys.txt"]
    assert "name: pier" in box.read("aismixer/authorized_keys.yaml")
    assert box.hostnames == ["pier"]
    shadow = f"root:*:1::\nadmin:{box.hash_password('pier-console-secret')}:1::\n"
    assert (box.root / "etc/shadow").read_text() == shadow
    left = b"".join(path.read_bytes() for path in box.folder.iterdir())
    assert b"secret" not in left and b"PRIVATE" not in left
    for name in (KEY, "system/wpa_supplicant.conf", "system/passwords.json", "imported.json"):
        assert (box.current / name).stat().st_mode & 0o077 == 0


def test_a_removed_secret_is_zeroed(box, everything, tmp_path):
    box.drop(everything("pier"))
    for name in ("settings.txt", "aismixer_private.pem"):
        os.link(box.folder / name, tmp_path / name)
    box.boot()
    for name in ("settings.txt", "aismixer_private.pem"):
        assert set((tmp_path / name).read_bytes()) == {0}


def test_a_boot_with_nothing_new_writes_nothing(box, everything):
    def stamps():
        return {path: path.lstat().st_mtime_ns for path in box.root.rglob("*")}

    box.boot(everything("pier"))
    assert "Nothing new" in box.boot()
    before = stamps()
    box.boot()
    assert stamps() == before and not box.opened


def test_an_unchanged_file_leaves_edits_on_the_box_alone(box, everything):
    box.boot(everything("pier"))
    (box.current / "aismixer/config.yaml").write_text("station_id: edited\n")
    (box.current / "aismixer/notes").write_text("mine")
    (box.root / "etc/shadow").write_text("admin:mine:1::\n")
    settings = (box.folder / "settings.txt").read_text().replace("= pier", "= quay")
    assert "Imported settings.txt." in box.boot({"settings.txt": settings})
    assert box.read("aismixer/config.yaml") == "station_id: edited\n"
    assert box.read("aismixer/notes") == "mine"
    assert (box.root / "etc/shadow").read_text() == "admin:mine:1::\n"
    box.boot({"config.yaml": "station_id: newer\n"})
    assert box.read("aismixer/config.yaml") == "station_id: newer\n"


def test_the_same_backup_can_be_restored_twice(box, everything):
    backup = everything("pier")["aismixer_private.pem"]
    box.boot({"aismixer_private.pem": backup})
    (box.current / KEY).unlink()
    assert public_key_of(backup) in box.boot({"aismixer_private.pem": backup})


def test_a_stored_password_is_kept_and_an_emptied_one_is_dropped(box):
    wifi = "wifi_country = DE\nwifi_name = {}\nwifi_password = {}\n"
    box.boot({"settings.txt": wifi.format("Pier", "password") + "console_password = 12345678"})
    box.boot({"settings.txt": wifi.format("IEEE", "(stored)")})
    # The first test vector of IEEE 802.11i.
    assert "psk=f42c6fc52df0ebef9ebb4b90b38a5f90" in box.read("system/wpa_supplicant.conf")
    assert "admin:!:" in (box.root / "etc/shadow").read_text()


@pytest.mark.parametrize(
    "name, data, fault",
    [
        ("config.yaml", "debug: no\nfowarders: []\n", "config.yaml:2: unknown key 'fowarders'"),
        ("config.yaml", "", "config.yaml: it is empty"),
        ("config.yaml", "#" * (2 << 20), "is over 1 MiB"),
        ("config.yaml.txt", "debug: no\n", "config.yaml is here too"),
        ("settings.txt", b"\0" * 50, "settings.txt: it is empty"),
        ("settings.txt", "hostname = a b\n", "settings.txt:1: hostname is 'a b'"),
        ("settings.txt", "hostname = a".encode("utf-16"), "set the encoding to UTF-8"),
        ("ssh_keys.txt", "ssh-ed25519 AAAA\n", "ssh_keys.txt:1: this key is cut short"),
        ("hub.pem", "hello\n", "hub.pem: it is neither"),
        ("authorized_keys.yaml", "authorized_clients: [{name: a}]", "authorized_keys.yaml:1: "),
        ("aismixer_private.pem", "hello\n", "aismixer_private.pem: it is not a private key"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_one_bad_file_keeps_out_all_until_it_is_mended(box, everything, name, data, fault):
    box.boot(everything("old"))
    before, good = box.in_force(), everything("new")
    report = box.boot(good | {name: data})
    assert report.startswith("Result: REFUSED") and fault in report
    assert "Station public key" in report and "secret" not in report
    assert box.in_force() == before
    assert (box.folder / "aismixer_private.pem").exists()
    assert len(list(box.data.glob("settings.*"))) == 1
    (box.folder / name).unlink()
    assert "ssh admin@new.local" in box.boot(good)


def test_a_stored_password_from_another_card_is_refused(box):
    report = box.boot({"settings.txt": "console_password = (stored)\n"})
    assert "settings.txt:1: this card has no stored console_password" in report


def test_names_are_taken_as_windows_and_macos_leave_them(box):
    report = box.boot({"Config.YAML.txt": "station_id: a\n", "._config.yaml": "x", "hub.pm": "x"})
    assert box.read("aismixer/config.yaml") == "station_id: a\n"
    assert "'hub.pm' is ignored; did you mean 'hub.pem'?" in report and "._" not in report


def test_a_config_broken_on_the_box_is_reported_and_lets_an_ssh_key_in(box, ssh_key):
    (box.current / "aismixer/config.yaml").write_text("debug: perhaps\n")
    report = box.boot({"ssh_keys.txt": ssh_key})
    assert "Imported ssh_keys.txt" in report and "the mixer cannot start" in report


def test_an_import_never_writes_through_a_link(box, tmp_path):
    config = box.current / "aismixer/config.yaml"
    config.rename(tmp_path / "elsewhere")
    config.symlink_to(tmp_path / "elsewhere")
    assert "REFUSED" in box.boot({"config.yaml": "debug: perhaps\n"})
    assert config.read_text() == "station_id: factory\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_files_keep_their_owners(box):
    box.service_account = lambda: (123, 456)
    box.boot({"config.yaml": "debug: no\n"})
    for path in (box.current / KEY, (box.current / KEY).parent):
        assert (path.stat().st_uid, path.stat().st_gid) == (123, 456)


def test_a_full_data_partition_is_reported(box, everything, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(staging, "write_atomically", full)
    assert "cannot store the new settings: [Errno 28] No space" in box.boot(everything("pier"))
    assert box.read("system/hostname") == "aismixer\n"


def test_secrets_stay_in_the_folder_while_the_data_is_only_in_ram(box, everything):
    box.lasting = False
    assert "DATA PARTITION IS UNUSABLE" in box.boot(everything("pier"))
    assert box.read("system/hostname") == "pier\n"
    assert (box.folder / "aismixer_private.pem").exists()


def test_an_unknown_layout_is_left_alone(box, everything):
    (box.data / "layout").write_text("2\n")
    before = set(box.data.rglob("*"))
    assert "has layout 2" in box.boot(everything("pier"))
    assert set(box.data.rglob("*")) == before


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_password_is_hashed_as_typed():
    password = "-$(tide) Süd\\1 "
    hashed = Host().hash_password(password)
    command = ["openssl", "passwd", "-6", "-salt", hashed.split("$")[2], "--", password]
    assert subprocess.check_output(command, text=True).strip() == hashed
