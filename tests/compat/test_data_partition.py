"""A card that a release has set up opens whole, and can be changed as before."""

import json
import re
import shutil
import tarfile

import pytest

from tests.compat.support.card import SETUP_FOLDER, boot, pack, try_hostname
from tests.compat.support.release import differences
from tests.compat.support.secure_peers import public_key
from tests.compat.support.service import printed_by
from tests.compat.support.shapes import shape
from tests.compat.support.uplink_peers import join_code, parse_join_code

SCRYPT_HASH = re.compile(r"scrypt\$(\d+)\$(\d+)\$\d\$[0-9a-f]{32}\$[0-9a-f]{64}\n")


def identities_in_report(card):
    """The SSH fingerprint and the station's public key."""
    report = (card / SETUP_FOLDER / "report.txt").read_text()
    return [re.search(form, report)[0] for form in (r"SHA256:\S+", r"(?<= )[\w+/]{44}(?=\s)")]


def test_a_boot_keeps_every_file_and_both_identities(release, card):
    before, identities = pack(card / "data"), identities_in_report(card)
    (card / SETUP_FOLDER / "report.txt").unlink()
    boot(card)
    assert list(differences(before, pack(card / "data"), "data")) == []
    assert identities_in_report(card) == identities
    release.expect("data_partition/shadow", (card / "etc/shadow").read_text())


def test_the_stored_config_and_keys_are_usable(release, card):
    config = "--config", card / "data/current/aismixer/config.yaml"
    printed_by("check", *config)
    assert printed_by("keys", "show", *config).strip() == public_key(
        release.folder / "keys/station"
    )


def test_an_import_keeps_stored_passwords_and_edits_made_on_the_box(release, card):
    current, settings = card / "data/current", card / SETUP_FOLDER / "settings.txt"
    with (current / "aismixer/config.yaml").open("a") as config:
        config.write("# This line was added on the box.\n")
    expected = pack(current.resolve())
    old_settings = current.resolve()

    settings.write_text(settings.read_text().replace("pier-4", "pier-5"))
    boot(card)
    expected["system/hostname"]["text"] = "pier-5\n"
    del expected["imported.json"]
    expected.pop("imported_settings.sha256", None)
    assert current.resolve() != old_settings
    assert list(differences(expected, pack(current.resolve()), "current")) == []
    release.expect("data_partition/next_settings", str(current.readlink()))


@pytest.mark.since("1.1.0")
def test_a_boot_undoes_a_trial_that_the_release_began(release, card):
    current = card / "data/current"
    shutil.copyfile(release.folder / "trial.json", current / "trial.json")
    (current / "system/hostname").write_text("on-trial\n")
    boot(card)
    assert (current / "system/hostname").read_text() == "pier-4\n"
    assert not (current / "trial.json").exists()


@pytest.mark.since("1.1.0")
def test_the_released_slot_could_read_what_an_import_writes(release, card):
    """After a rollback, the release reads these files. It passes over fields that are new."""
    current, setup = card / "data/current", card / SETUP_FOLDER
    stored = pack(current.resolve())
    settings = (setup / "settings.txt").read_text().replace("02:00-04:00", "23:00-01:00")
    (setup / "settings.txt").write_text(settings.replace("(stored)", "a new test password"))
    (setup / "join.txt").write_text(join_code(b"twelve bytes", release.folder / "keys/hub", 19999))
    (setup / "wireguard.conf").write_text(stored["system/wireguard.conf"]["text"])
    boot(card)
    try_hostname(card, "pier-4\n", "on-trial\n")

    observed = {"layout": (card / "data/layout").read_text()}
    for name in "join.json", "trial.json", "system/passwords.json", "imported.json":
        observed[name] = shape(json.loads((current / name).read_text()))
    for name in "update_url", "update_window", "wireguard.conf":
        observed[name] = (current / "system" / name).read_text()
    page_password = (current / "aismixer/admin/password").read_text()
    assert page_password != stored["aismixer/admin/password"]["text"]
    cost, block_size = map(int, SCRYPT_HASH.fullmatch(page_password).groups())
    assert 128 * cost * block_size < 80 << 20  # The release gives a hash no more memory than this.
    release.expect("data_partition/written", observed)
    code = json.loads((current / "join.json").read_text())["code"]
    assert parse_join_code(code)["secret"] == b"twelve bytes"


@pytest.mark.since("1.1.0")
def test_a_released_card_moves_to_a_new_one(release, card):
    data, setup = card / "data", card / SETUP_FOLDER
    expected, identities = pack((data / "current").resolve()), identities_in_report(card)
    shutil.rmtree(setup)
    setup.mkdir()
    with tarfile.open(setup / "old_card.tgz", "w:gz") as archive:
        for name, path in {
            "layout": "layout",
            "identity": "identity",
            "current": "current/.",
        }.items():
            archive.add((data / path).resolve(), name)
    for path in [*data.glob("identity/*"), *(data / "current").resolve().rglob("*")]:
        if not path.is_dir():
            path.unlink()

    boot(card)
    del expected["imported.json"], expected["imported_settings.sha256"]
    assert list(differences(expected, pack((data / "current").resolve()), "current")) == []
    assert identities_in_report(card) == identities
