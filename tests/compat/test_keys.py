"""Key files: those that a release made are still read, and new ones keep their form."""

import stat
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.compat.support.secure_peers import PRIVATE_KEY, public_key
from tests.compat.support.service import printed_by, run_line, run_lines, statuses


def test_a_released_key_shows_the_same_public_key(keys):
    config = "--config", keys / "hub/config.yaml"
    assert printed_by("keys", "show", *config) == (keys / "hub/public.txt").read_text()
    assert printed_by("keys", *config, "show", "--pem") == (keys / "hub/public.pem").read_text()


@pytest.mark.parametrize(
    ("setting", "form"),
    [
        ("private_key_file", PrivateFormat.TraditionalOpenSSL),
        ("station_private_key", PrivateFormat.PKCS8),
    ],
    ids=["SEC1", "PKCS8"],
)
def test_a_config_may_name_a_key_in_either_form(keys, write, setting, form):
    key = serialization.load_pem_private_key((keys / "hub" / PRIVATE_KEY).read_bytes(), None)
    write(key.private_bytes(Encoding.PEM, form, NoEncryption()), "other.pem").chmod(0o600)
    shown = printed_by("keys", "show", "--config", write(f"{setting}: other.pem"))
    assert shown.strip() == public_key(keys / "hub")


def test_a_new_key_has_the_released_form(release, keys):
    path = keys / "hub" / PRIVATE_KEY
    old = path.read_text()
    printed = printed_by("keys", "init", "--force", "--config", keys / "hub/config.yaml")
    assert path.read_text() != old
    observed = {
        "first line": path.read_text().splitlines()[0],
        "curve": serialization.load_pem_private_key(path.read_bytes(), None).curve.name,
        "mode": f"{stat.S_IMODE(path.stat().st_mode):04o}",
        "bytes of the printed key": len(b64decode(printed.strip(), validate=True)),
    }
    release.expect("keys/new_key", observed)


def test_a_released_list_of_stations_is_read_and_edited(release, keys):
    hub_key, station_key = public_key(keys / "hub"), public_key(keys / "station")

    def after(action):
        outcome = run_line(f"aismixer keys {action} --config config.yaml", keys / "hub")
        assert outcome.returncode == 0, outcome.stderr
        text = (keys / "hub/authorized_keys.yaml").read_text()
        return text.replace(hub_key, "HUB_KEY").replace(station_key, "STATION_KEY")

    listed = printed_by("keys", "list", "--config", keys / "hub/config.yaml")
    assert listed.split()[:2] == ["pier_4", station_key]
    release.expect("keys/edits", [after("authorize buoy public.pem"), after("revoke pier_4")])


def test_exit_statuses(release, keys):
    lines = [
        "aismixer keys init --config hub/config.yaml",
        "aismixer keys show --config config.yaml",
        "aismixer keys authorize pier_4 hub/public.txt --config hub/config.yaml",
        "aismixer keys authorize buoy not-a-key --config hub/config.yaml",
        "aismixer keys revoke stranger --config hub/config.yaml",
    ]
    release.expect("keys/statuses", statuses(run_lines(lines, keys)))
