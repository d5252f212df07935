"""Moving a station from the data partition that 1.0.0 made to a card with two slots."""

import io
import itertools
import json
import os
import re
import subprocess
import tarfile

import pytest

from aismixer.appliance import folder, importer
from tests.appliance.conftest import TUNNEL, certificate_pem
from tests.compat.support.card import pack, unpack
from tests.support.power import is_cut_short
from tests.support.process import ROOT

FACTORY = {"settings.txt": "admin_password =\nhostname =\n", "config.yaml": "station_id: factory\n"}


@pytest.fixture
def old(tmp_path):
    stored = json.loads((ROOT / "tests/compat/v1_0_0/card.json").read_text())
    for partition, entries in stored.items():
        (tmp_path / "old" / partition).mkdir(parents=True)
        unpack(entries, tmp_path / "old" / partition)
    return tmp_path / "old"


@pytest.fixture
def new(host):
    """As the build leaves it."""
    host.with_slots().drop(FACTORY)
    (host.current / "system/update_certificate.pem").symlink_to(
        "/etc/aismixer-image/certificate.pem"
    )
    importer.note_as_imported(folder.read(host.folder).files, host.current)
    return host


def packed(old):
    """By the very command that the manual gives."""
    manual = (ROOT / "docs/howto/replace-a-card.md").read_text()
    command = re.search(r"sudo (tar .*) >old_card.tgz", manual)[1].replace(
        "/data", str(old / "data")
    )
    return {"old_card.tgz": subprocess.check_output(command.split())}


def check_is_whole(card, old):
    before, after = pack((old / "data/current").resolve()), pack(card.current.resolve())
    del before["imported.json"]
    assert before.items() <= after.items() and "link" in after["system/update_certificate.pem"]
    report, old_report = (card.folder / "report.txt").read_text(), old / "boot/aismixer/report.txt"
    identities = re.findall("(?m)^(?:SSH host|Station public) key: .*", old_report.read_text())
    assert len(identities) == 2 and all(line in report for line in identities)
    assert "admin:$6$test$" in (card.root / "etc/shadow").read_text()
    assert not (card.folder / "old_card.tgz").exists()


def test_every_setting_and_both_keys_come_along(new, old):
    assert "OK. Imported old_card.tgz." in new.boot(packed(old)) and new.hostnames == ["pier-4"]
    check_is_whole(new, old)
    assert "Nothing new" in new.boot()
    check_is_whole(new, old)


@pytest.mark.parametrize("with_old_folder", [True, False])
def test_edits_made_on_the_old_box_outlast_its_folder_and_a_new_password(new, old, with_old_folder):
    with (old / "data/current/aismixer/config.yaml").open("a") as config:
        config.write("# This line was added on the box.\n")
    if with_old_folder:
        new.drop({path.name: path.read_bytes() for path in (old / "boot/aismixer").iterdir()})
    settings = (new.folder / "settings.txt").read_text() + "admin_password = a new password\n"
    assert new.boot({**packed(old), "settings.txt": settings}).startswith("Result: OK")
    check_is_whole(new, old)
    assert new.read("aismixer/admin/password")


def test_a_new_file_goes_on_top(new, old):
    new.boot({**packed(old), "config.yaml": "station_id: new\n", "wireguard.conf": TUNNEL})
    assert new.read("aismixer/config.yaml") == "station_id: new\n"
    assert new.read("system/hostname") == "pier-4\n" and new.read("system/wireguard.conf")


def with_member(data, name, content=b"", **fields):
    out, info = io.BytesIO(), tarfile.TarInfo(name)
    info.size = len(content)
    for field, value in fields.items():
        setattr(info, field, value)
    with tarfile.open(fileobj=io.BytesIO(data)) as given, tarfile.open(None, "w:gz", out) as made:
        for each in given:
            made.addfile(each, given.extractfile(each) if each.isfile() else None)
        made.addfile(info, io.BytesIO(content))
    return out.getvalue()


def test_only_the_mixer_s_own_files_go_to_its_account(new, old, monkeypatch):
    data, owners = packed(old)["old_card.tgz"], {}
    for name in ("aismixer/keys/theirs", "system/ssh_keys"):
        data = with_member(data, f"current/{name}", uid=102, gid=105, mode=0o666)
    data = with_member(data, "current/aismixer/by_admin", uid=1000, gid=1000)
    new.boot()
    monkeypatch.setattr(new, "service_account", lambda: (900, 900))
    monkeypatch.setattr(os, "lchown", lambda path, *owner: owners.update({path.name: owner}))
    new.boot({"old_card.tgz": data})
    assert owners["theirs"] == (900, 900) and 900 not in owners.get("ssh_keys", ())
    assert 900 not in owners["by_admin"]
    assert (new.current / "system/ssh_keys").stat().st_mode & 0o777 == 0o644


def behind_a_link(data):
    linked = with_member(data, "current/system/up", type=tarfile.SYMTYPE, linkname="../..")
    return with_member(linked, "current/system/up/layout", b"9")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda data: data[:-300], "damaged or cut short"),
        (lambda data: data[:-4], "damaged or cut short"),
        (lambda data: data[:-8] + bytes(4) + data[-4:], "damaged or cut short"),
        (lambda data: data.decode("latin-1").encode("utf-16"), "damaged or cut short"),
        (lambda data: with_member(data, "layout", b"2\n"), "from a later version"),
        (lambda data: with_member(data, "layout"), "does not hold a card's settings"),
        (lambda data: with_member(data, "current/system/../../x"), "outside the settings"),
        (lambda data: with_member(data, "big", bytes(21 << 20)), "over 20 MiB"),
        (lambda data: with_member(data, "current/aismixer/config.yaml", b"x: 1"), "config.yaml:1"),
        (behind_a_link, "behind a link"),
    ],
)
def test_one_that_is_not_whole_changes_nothing(new, old, spoil, words):
    new.boot()
    before = pack(new.data)
    report = new.boot({"old_card.tgz": spoil(packed(old)["old_card.tgz"])})
    assert "REFUSED" in report and words in report and pack(new.data) == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_cut_the_next_boot_finishes(new, old, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    new.drop(packed(old))
    for step in itertools.count():
        card = new.clone(tmp_path / str(step))
        if not is_cut_short(card.boot, step):
            break
        assert card.boot().startswith("Result: OK"), step
        check_is_whole(card, old)
    assert step > 60


@pytest.mark.parametrize(
    "files",
    [
        {"wireguard.conf": TUNNEL},
        {"update_certificate.pem": "x"},
        {"settings.txt": "update_url = https://example.net/a.raucb"},
    ],
)
def test_a_card_with_one_root_says_what_it_cannot_use(host, files):
    report = host.boot(files)
    assert "REFUSED" in report and "flashed with 1.0.0 cannot use this" in report


def test_the_card_s_certificates_replace_the_one_that_was_built_in(new):
    first, second = certificate_pem(), certificate_pem()
    as_mailed = f"Here they are:\n{first}\n{second}".replace("\n", "\r\n  ").encode("utf-8-sig")
    assert new.boot({"update_certificate.pem": as_mailed}).startswith("Result: OK")
    assert new.read("system/update_certificate.pem") == first + second
    for text, words in (
        (first + "-----BEGIN PRIVATE KEY-----", "holds a private key"),
        (first + second[:100], "must hold a whole certificate"),
        (first[:40] + first[48:], "is damaged"),
    ):
        assert words in new.boot({"update_certificate.pem": text})
        assert new.read("system/update_certificate.pem") == first + second
