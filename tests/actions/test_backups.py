import io
import os
import random
import struct
import warnings
import zipfile

import pytest

from aismixer.actions.backups import unpack_backup
from aismixer.actions.protocol import ChangedMeanwhile, Rejected
from aismixer.system import authorized_keys
from aismixer.udpsec import keys

HUB = "uplink_inputs: [{listen_ip: 127.0.0.1, listen_port: 17002}]"
LOGIN = "tcp_inputs: [{host: 192.0.2.1, port: 1, greeting_file: keys/%s.secret}]"
VALID = [("aismixer-backup", b"1\n"), ("config.yaml", b"{}")]


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, data in members:
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return packed.getvalue()


def authorise(box, name):
    key = keys.public_point(keys.generate())
    authorized_keys.add(box.folder / "authorized_keys.yaml", name, key)


def make_hub(box, name):
    box.save(f"{HUB}\n{LOGIN % name}", **{name: "hunter22"})
    box.put(f"feeders/{name}.yaml", "{}")
    authorise(box, name)


def test_a_fresh_box_becomes_the_one_that_was_backed_up(box, other_box):
    make_hub(box, "pier")
    other_box.actions.restore(box.actions.backup())
    assert other_box.files() == box.files()
    assert other_box.actions.own_key() == box.actions.own_key()
    assert other_box.actions.stations().authorised == ["pier"]
    assert (other_box.folder / "keys/aismixer_private.pem").stat().st_mode & 0o777 == 0o600


def test_nothing_of_the_old_box_stays_in_force_and_undo_brings_it_back(box, other_box):
    box.save(HUB)
    make_hub(other_box, "quay")
    other_box.put("udp_alias_map.yaml", "udp_alias_map: []")
    other_box.put("notes.yaml", "It has no effect, so it stays.")
    before = other_box.files()
    other_box.actions.invite("mole", "192.0.2.1", 1)
    other_box.actions.restore(box.actions.backup())
    assert other_box.files() == {**box.files(), "notes.yaml": before["notes.yaml"]}
    other_box.undo()
    assert other_box.files() == before


def test_undo_does_not_lose_a_station_that_has_joined_since(box, other_box):
    make_hub(box, "pier")
    other_box.actions.restore(box.actions.backup())
    authorise(other_box, "mole")
    with pytest.raises(ChangedMeanwhile):
        other_box.undo()


def test_a_box_keeps_its_key_if_the_backup_has_none(box):
    key = box.actions.own_key()
    box.actions.restore(zip_of([VALID[0], ("config.yaml", HUB)]))
    assert box.actions.own_key() == key


def test_a_restore_that_the_mixer_refuses_changes_nothing(box, other_box, refusing_mixer):
    make_hub(box, "pier")
    make_hub(other_box, "quay")
    other_box.actions.invite("mole", "192.0.2.1", 1)
    before = other_box.files()
    refusing_mixer()
    with pytest.raises(Rejected):
        other_box.actions.restore(box.actions.backup())
    assert other_box.files() == before


def test_a_backup_has_no_link_no_invitation_and_nothing_of_the_pages(box):
    box.actions.credentials()
    box.actions.invite("mole", "192.0.2.1", 1)
    (box.folder / "keys/link").symlink_to(box.folder / "admin/tls.pem")
    (box.folder / "feeders").symlink_to(box.put("admin/sub/a.yaml", "{}").parent)
    os.mkfifo(box.folder / "keys/pipe")
    names = zipfile.ZipFile(io.BytesIO(box.actions.backup())).namelist()
    assert names == ["aismixer-backup", "config.yaml", "keys/aismixer_private.pem"]


def test_a_restore_does_not_write_through_a_link(box, tmp_path):
    (box.folder / "keys").mkdir()
    (box.folder / "keys/link").symlink_to(tmp_path / "victim")
    before = box.files()
    with pytest.raises(Rejected, match="it is a link"):
        box.actions.restore(zip_of([*VALID, ("keys/link", b"x"), ("keys/a", b"x")]))
    assert box.files() == before
    assert not (tmp_path / "victim").exists()


@pytest.mark.parametrize(
    "name",
    [
        "../a.yaml",
        "TMP/a.yaml",
        "keys/../../a",
        "keys/..",
        "keys/a/b",
        "keys\\..\\a",
        "./config.yaml",
        "keys",
        "admin/password",
        "invitations.json",
        "a.yaml\n",
        pytest.param("keys/" + "é" * 200, id="long"),
    ],
)
def test_a_name_that_is_not_of_the_settings_spoils_the_whole_backup(box, name, tmp_path):
    before = box.files()
    with pytest.raises(Rejected, match="not a file of the settings"):
        box.actions.restore(zip_of([*VALID, (name.replace("TMP", str(tmp_path)), b"x")]))
    assert box.files() == before


def understated():
    data = zip_of([*VALID, ("keys/a", bytes(4 << 20))])
    return data.replace(struct.pack("<I", 4 << 20), struct.pack("<I", 1))


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: b"", "not a backup"),
        (lambda: zip_of(VALID[1:]), "not a backup of aismixer"),
        (lambda: zip_of([("aismixer-backup", b"2\n"), VALID[1]]), "later version"),
        (lambda: zip_of([*VALID, VALID[1]]), "damaged"),
        (lambda: zip_of(VALID, zipfile.ZIP_BZIP2), "damaged"),
        (understated, "damaged"),
        (lambda: zip_of([*VALID, ("keys/a", bytes(2 << 20))]), "too large"),
        (lambda: zip_of([(f"keys/{n}", bytes(1 << 20)) for n in range(19)]), "too large"),
        (lambda: zip_of([(f"keys/{n}", b"") for n in range(5000)], 0), "too large"),
    ],
)
def test_what_is_no_sound_backup_is_refused(box, make, said):
    with pytest.raises(Rejected, match=said):
        box.actions.restore(make())


def test_no_damage_does_more_than_have_a_backup_refused():
    sound, chance, refused = zip_of(VALID), random.Random(1), 0
    for _ in range(2000):
        damaged = bytearray(sound)
        for _ in range(3):
            damaged[chance.randrange(len(sound))] = chance.choice([0, 255, chance.randrange(256)])
        try:
            assert unpack_backup(bytes(damaged), "config.yaml") == {"config.yaml": b"{}"}
        except Rejected:
            refused += 1
    assert refused > 1000
