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
    return keys.as_text(keys.public_point(keys.parse_private(pem.encode())))


def test_each_card_makes_its_own_keys_once(host, tmp_path):
    other = host.clone(tmp_path / "other")
    report = host.boot()
    assert f"Station public key: {public_key_of(host.read(KEY))}\n" in report
    assert "SSH: off" in report
    assert host.boot() == report
    differing = set(report.splitlines()) - set(other.boot().splitlines())
    assert {line.split(":")[0] for line in differing} >= {"SSH host key", "Station public key"}


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_openssh_reads_the_host_key_and_agrees_on_its_fingerprint(host):
    report = host.boot()
    command = ["ssh-keygen", "-lf", host.data / "identity/ssh_host_ed25519_key"]
    assert f"SSH host key: {subprocess.check_output(command, text=True).split()[1]}\n" in report


@pytest.mark.parametrize("start, end", [("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_a_full_folder_is_imported_and_its_secrets_removed(host, everything, start, end):
    files = everything("pier")
    report = host.boot({name: start + text.replace("\n", end) for name, text in files.items()})
    assert report.startswith("Result: OK. Imported")
    assert public_key_of(files["aismixer_private.pem"]) in report
    assert "ssh admin@pier.local" in report
    assert host.read(KEY) == files["aismixer_private.pem"]
    assert host.read("system/ssh_keys") == files["ssh_keys.txt"]
    assert "name: pier" in host.read("aismixer/authorized_keys.yaml")
    assert host.hostnames == ["pier"]
    shadow = f"root:*:1::\nadmin:{host.hash_password('pier-console-secret')}:1::\n"
    assert (host.root / "etc/shadow").read_text() == shadow
    left = b"".join(path.read_bytes() for path in host.folder.iterdir())
    assert b"secret" not in left and b"PRIVATE" not in left and b"AIS1" not in left
    for name in (KEY, "system/wpa_supplicant.conf", "system/passwords.json", "imported.json"):
        assert (host.current / name).stat().st_mode & 0o077 == 0


def test_a_removed_secret_is_zeroed(host, everything, tmp_path):
    host.drop(everything("pier"))
    for name in ("settings.txt", "aismixer_private.pem", "join.txt"):
        os.link(host.folder / name, tmp_path / name)
    host.boot()
    for name in ("settings.txt", "aismixer_private.pem", "join.txt"):
        assert set((tmp_path / name).read_bytes()) == {0}


def test_a_boot_with_nothing_new_writes_nothing(host, everything):
    def stamps():
        return {path: path.lstat().st_mtime_ns for path in host.root.rglob("*")}

    host.boot(everything("pier"))
    assert "Nothing new" in host.boot()
    before = stamps()
    host.boot()
    assert stamps() == before and not host.opened


def test_an_unchanged_file_leaves_edits_on_the_box_alone(host, everything):
    host.boot(everything("pier"))
    (host.current / "aismixer/config.yaml").write_text("station_id: edited\n")
    (host.current / "aismixer/notes").write_text("mine")
    (host.root / "etc/shadow").write_text("admin:mine:1::\n")
    settings = (host.folder / "settings.txt").read_text().replace("= pier", "= quay")
    assert "Imported settings.txt." in host.boot({"settings.txt": settings})
    assert host.read("aismixer/config.yaml") == "station_id: edited\n"
    assert host.read("aismixer/notes") == "mine"
    assert (host.root / "etc/shadow").read_text() == "admin:mine:1::\n"
    host.boot({"config.yaml": "station_id: newer\n"})
    assert host.read("aismixer/config.yaml") == "station_id: newer\n"


def test_the_same_backup_can_be_restored_twice(host, everything):
    backup = everything("pier")["aismixer_private.pem"]
    host.boot({"aismixer_private.pem": backup})
    (host.current / KEY).unlink()
    assert public_key_of(backup) in host.boot({"aismixer_private.pem": backup})


def test_a_stored_password_is_kept_and_an_emptied_one_is_dropped(host):
    wifi = "wifi_country = DE\nwifi_name = {}\nwifi_password = {}\n"
    host.boot({"settings.txt": wifi.format("Pier", "password") + "console_password = 12345678"})
    host.boot({"settings.txt": wifi.format("IEEE", "(stored)")})
    # The first test vector of IEEE 802.11i.
    assert "psk=f42c6fc52df0ebef9ebb4b90b38a5f90" in host.read("system/wpa_supplicant.conf")
    assert "admin:!:" in (host.root / "etc/shadow").read_text()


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
        ("join.txt", "AIS1-ABCDEF\n", "join.txt:1: this code is mistyped"),
        ("settings.txt", "admin_password = secret\n", "settings.txt:1: admin_password cannot"),
        ("hub.pem", "hello\n", "hub.pem: it is neither"),
        ("authorized_keys.yaml", "authorized_clients: [{name: a}]", "authorized_keys.yaml:1: "),
        ("aismixer_private.pem", "hello\n", "aismixer_private.pem: it is not a private key"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_one_bad_file_keeps_out_all_until_it_is_corrected(host, everything, name, data, fault):
    host.boot(everything("old"))
    before, good = host.in_force(), everything("new")
    report = host.boot(good | {name: data})
    assert report.startswith("Result: REFUSED") and fault in report
    assert "Station public key" in report and "secret" not in report
    assert host.in_force() == before
    assert (host.folder / "aismixer_private.pem").exists()
    assert len(list(host.data.glob("settings.*"))) == 1
    (host.folder / name).unlink()
    assert "ssh admin@new.local" in host.boot(good)


@pytest.mark.parametrize("key", ["console_password", "admin_password", "wifi_password"])
def test_a_stored_password_from_another_card_is_refused(host, key):
    report = host.boot({"settings.txt": f"{key} = (stored)\nwifi_name = a\nwifi_country = DE"})
    assert f"settings.txt:1: this card has no stored {key}" in report


def test_names_are_taken_as_windows_and_macos_leave_them(host):
    report = host.boot({"Config.YAML.txt": "station_id: a\n", "._config.yaml": "x", "hub.pm": "x"})
    assert host.read("aismixer/config.yaml") == "station_id: a\n"
    assert "'hub.pm' is ignored; did you mean 'hub.pem'?" in report and "._" not in report


def test_a_config_broken_on_the_box_is_reported_and_lets_an_ssh_key_in(host, ssh_key):
    (host.current / "aismixer/config.yaml").write_text("debug: perhaps\n")
    report = host.boot({"ssh_keys.txt": ssh_key})
    assert "Imported ssh_keys.txt" in report and "the mixer cannot start" in report


def test_an_import_never_writes_through_a_link(host, tmp_path):
    config = host.current / "aismixer/config.yaml"
    config.rename(tmp_path / "elsewhere")
    config.symlink_to(tmp_path / "elsewhere")
    assert "REFUSED" in host.boot({"config.yaml": "debug: perhaps\n"})
    assert config.read_text() == "station_id: factory\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_files_keep_their_owners(host):
    host.service_account = lambda: (123, 456)
    host.boot({"config.yaml": "debug: no\n"})
    for path in (host.current / KEY, (host.current / KEY).parent):
        assert (path.stat().st_uid, path.stat().st_gid) == (123, 456)


def test_a_full_data_partition_is_reported(host, everything, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(staging, "write_atomically", full)
    assert "cannot store the new settings: [Errno 28] No space" in host.boot(everything("pier"))
    assert host.read("system/hostname") == "aismixer\n"


def test_secrets_stay_in_the_folder_while_the_data_is_only_in_ram(host, everything):
    host.persistent = False
    assert "DATA PARTITION IS UNUSABLE" in host.boot(everything("pier"))
    assert host.read("system/hostname") == "pier\n"
    assert (host.folder / "aismixer_private.pem").exists()


def test_an_unknown_layout_is_left_alone(host, everything):
    (host.data / "layout").write_text("2\n")
    before = set(host.data.rglob("*"))
    assert "has layout 2" in host.boot(everything("pier"))
    assert set(host.data.rglob("*")) == before


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_password_is_hashed_as_typed():
    password = "-$(tide) Süd\\1 "
    hashed = Host().hash_password(password)
    command = ["openssl", "passwd", "-6", "-salt", hashed.split("$")[2], "--", password]
    assert subprocess.check_output(command, text=True).strip() == hashed


def test_a_fresh_card_takes_a_config_with_both_ends_of_an_uplink(host, everything):
    files = {name: everything("pier")[name] for name in ("hub.pem", "authorized_keys.yaml")}
    files["config.yaml"] = (
        "uplink_inputs: [{listen_ip: 0.0.0.0, listen_port: 19999}]\n"
        "forwarders: [{type: uplink, host: [a.example, b.example], port: 19999,\n"
        "              station_id: pier, remote_public_key: keys/hub.pem}]\n"
    )
    report = host.boot(files)
    assert host.read("aismixer/config.yaml") == files["config.yaml"]
    assert f"Station public key: {public_key_of(host.read(KEY))}\n" in report
    assert "config.yaml:" not in report
