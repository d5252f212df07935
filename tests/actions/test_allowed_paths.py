"""Nothing that the page sends makes the actions use a file outside the settings."""

import os
from pathlib import Path

import pytest

from aismixer.actions.backups import pack_backup
from aismixer.actions.protocol import ActionFailed, Rejected
from tests.support.process import ROOT

DIALS = "host: 192.0.2.1, port: 1"
UPLINK = f"type: uplink, {DIALS}, station_id: a"
IN_A_FEEDER = [
    "{input: {port: PATH}}",
    "{state_dir: PATH}",
    "{station_private_key: PATH}",
    "{remote_host: 192.0.2.1, station_id: a, remote_public_key: PATH}",
    "{remote_host: 192.0.2.1, station_id: a, aismixer_public_key: PATH}",
]
IN_THE_CONFIG = [
    "udp_alias_map_file: PATH",
    "private_key_file: PATH",
    "authorized_keys_file: PATH",
    "state_dir: PATH",
    "control: {unix: {enabled: true, socket_path: PATH}}",
    "alerts: {urls_file: PATH}",
    "serial_inputs: [{port: PATH}]",
    f"tcp_inputs: [{{{DIALS}, greeting_file: PATH}}]",
    f"tcp_inputs: [{{{DIALS}, tls: true, ca_file: PATH, paused: true}}]",
    f"forwarders: [{{type: mqtt, {DIALS}, username: a, password_file: PATH}}]",
    "forwarders: [{type: http, url: 'https://192.0.2.1', token_file: PATH}]",
    f"forwarders: [{{{UPLINK}, remote_public_key: PATH}}]",
    f"forwarders: [{{type: uplink, station_id: a, host: [{{{DIALS}, remote_public_key: PATH}}]}}]",
    *(f"feeder: {text}" for text in IN_A_FEEDER),
]
PLACES = [
    *(("config.yaml", text) for text in IN_THE_CONFIG),
    *(("feeders/mast.yaml", text) for text in IN_A_FEEDER),
    ("authorized_keys.yaml", "authorized_clients: [{name: a, pubkey: PATH}]"),
]
CANARY = "canary-7f3a"


@pytest.fixture
def outside(box, tmp_path):
    """Ways to name a file that is not the page's to use."""
    secret = tmp_path / "elsewhere/secret.yaml"
    (secret.parent / "sub").mkdir(parents=True)
    secret.write_text(CANARY)
    box.put("admin/tls.pem", CANARY)
    box.put("keys/secret.yaml", "harmless")
    (box.folder / "keys/link.yaml").symlink_to(secret)
    (box.folder / "keys/folder").symlink_to(secret.parent / "sub")
    (box.folder / "link.yaml").symlink_to(secret)
    os.mkfifo(box.folder / "keys/pipe.yaml")
    return [
        str(secret),
        "../elsewhere/secret.yaml",
        f"{box.folder}/../elsewhere/secret.yaml",
        "admin/tls.pem",
        "keys/../admin/tls.pem",
        "keys/link.yaml",
        "keys/folder/../secret.yaml",
        "link.yaml",
        "keys/pipe.yaml",
        "/dev/serial/by-id/..",
    ]


@pytest.mark.parametrize(("name", "text"), PLACES)
def test_no_key_of_any_file_may_name_a_place_outside(box, outside, name, text, monkeypatch):
    opened, before = [], box.config.read_bytes()

    def noting_open(path, *arguments, real=Path.open, **options):
        opened.append(path.resolve())
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", noting_open)
    for path in outside:
        files = {"config.yaml": b"{}", name: text.replace("PATH", path).encode()}
        with pytest.raises(Rejected) as refusal:
            box.actions.restore(pack_backup(files, "config.yaml"))
        assert "may not use" in str(refusal.value), path
        assert CANARY not in str(refusal.value)
    assert {path.parent.name for path in opened}.isdisjoint({"elsewhere", "admin"})
    assert box.config.read_bytes() == before


@pytest.mark.parametrize("key", ["authorized_keys_file", "udp_alias_map_file"])
@pytest.mark.parametrize("name", ["keys/list.yaml", "feeders/a.yaml", "config.yaml"])
def test_a_file_that_faults_quote_must_be_where_no_link_can_be_put_later(box, key, name):
    with pytest.raises(Rejected, match="beside the config"):
        box.save(f"{key}: {name}")


@pytest.mark.parametrize("path", ["BOX/../key", "admin/password", "keys/link"])
def test_a_path_cannot_pass_for_a_public_key(box, path):
    box.put("../key", box.actions.own_key())
    (box.folder / "keys/link").symlink_to(box.put("admin/password", box.actions.own_key()))
    path = path.replace("BOX", str(box.folder))
    with pytest.raises(Rejected):
        box.save(f"forwarders: [{{{UPLINK}, remote_public_key: {path}}}]")


def test_a_mistyped_public_key_is_not_taken_for_a_path(box):
    with pytest.raises(Rejected, match="is no public key"):
        box.save(f"forwarders: [{{{UPLINK}, remote_public_key: {box.actions.own_key()[:30]}}}]")


def test_a_path_chosen_with_a_shell_may_stay_but_only_under_its_own_key(box, outside):
    chosen = f"tcp_inputs: [{{{DIALS}, greeting_file: {outside[0]}}}]"
    box.put("config.yaml", chosen)
    box.save(f"{chosen}\ndebug: true")
    with pytest.raises(Rejected, match="may not use"):
        box.save(f"{chosen}\nudp_alias_map_file: {outside[0]}")


def test_a_broken_config_can_be_replaced_by_one_with_the_usual_places(box):
    box.put("config.yaml", "forwarders: [{")
    usual = f"""
        control: {{unix: {{enabled: true, socket_path: /run/aismixer/control.sock}}}}
        state_dir: state
        private_key_file: {box.folder}/keys/aismixer_private.pem
        feeder: {{input: {{port: /dev/serial/by-id/usb-dAISy_0.1-if00}}}}
        """
    for text in ((ROOT / "etc/config.yaml").read_text(), usual):
        assert "add a forwarder" in box.actions.check(text, {})[-1].message


@pytest.mark.parametrize("name", ["../x", "/x", "", ".", "a/b", "a\n", "a" * 300])
def test_a_secrets_name_is_never_a_path(box, name):
    with pytest.raises(ActionFailed, match="name is not valid"):
        box.save("", **{name: "hunter22"})


def test_a_secret_is_not_written_through_a_link(box, tmp_path):
    (tmp_path / "victim").write_text("as it was")
    (box.folder / "keys").mkdir()
    (box.folder / "keys/a.secret").symlink_to(tmp_path / "victim")
    with pytest.raises(Rejected):
        box.save(f"tcp_inputs: [{{{DIALS}, greeting_file: keys/a.secret}}]", a="hunter22")
    assert (tmp_path / "victim").read_text() == "as it was"
