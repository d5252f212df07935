"""A card that a release has set up opens whole, and can be changed as before."""

import json
import re

import pytest

from tests.compat.support.card import SETUP_FOLDER, boot, pack, unpack
from tests.compat.support.release import differences
from tests.compat.support.secure_peers import public_key
from tests.compat.support.service import printed_by


@pytest.fixture
def card(release, tmp_path):
    card = tmp_path / "card"
    for partition, entries in json.loads((release.folder / "card.json").read_text()).items():
        (card / partition).mkdir(parents=True)
        unpack(entries, card / partition)
    (card / "etc").mkdir()
    (card / "etc/shadow").write_text("admin:!:1::\n")
    return card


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
    assert current.resolve() != old_settings
    assert list(differences(expected, pack(current.resolve()), "current")) == []
    release.expect("data_partition/next_settings", str(current.readlink()))
