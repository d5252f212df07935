"""Every secret here has the word `hunter` in it."""

import io
import json
import zipfile

import pytest

from aismixer.actions.local import LocalActions
from aismixer.actions.mixer_link import MixerLink

DIALS = "host: 192.0.2.1, port: 4321"


def bundle_of(box):
    with zipfile.ZipFile(io.BytesIO(box.actions.support_bundle())) as archive:
        texts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert [text for text in texts.values() if "hunter" in text] == []
    json.loads(texts["health.json"])
    return texts


def test_it_shows_the_config_and_the_log_without_their_secrets(box, tmp_path, monkeypatch):
    box.actions.own_key()
    credentials = box.actions.credentials()
    box.put("keys/a.secret", "hunter-1")
    box.put("keys/alert-urls", "tgram://hunter-2/chat\n")
    (tmp_path / "token").write_text("hunter-3")
    box.put(
        "config.yaml",
        f"""
        # The password is hunter-4.
        tcp_inputs: [{{id: roof, {DIALS}, greeting: login hunter-5}}]
        forwarders:
          - {{type: mqtt, {DIALS}, username: hunter-6, password_file: keys/a.secret}}
          - {{type: http, url: "https://192.0.2.1/hunter-7?a=b", token_file: {tmp_path}/token}}
        http: {{listen_ip: 127.0.0.1, listen_port: 8080,
                tiles: {{url: "https://192.0.2.1/{{z}}/{{x}}/{{y}}?key=hunter-8", attribution: a}}}}
        """,
    )
    key = (box.folder / "keys/aismixer_private.pem").read_text().splitlines()[1]
    log = [
        f"a peer has echoed hunter-1, hunter-3, login hunter-5 and {key}",
        "cannot send to ntfys://hunter-of-last-week/topic",
        "reload refused: /etc/aismixer/config.yaml:3: port is 'hunter-9', but must be a number",
        "station pier_4 has joined",
    ]
    monkeypatch.setattr(MixerLink, "recent_log", lambda _: log)
    texts = bundle_of(box)
    for secret in (key, credentials.first_code, credentials.tls_pem.splitlines()[-3]):
        assert secret not in "".join(texts.values())
    assert "station pier_4 has joined" in texts["log.txt"]
    assert "config.yaml is valid" in texts["doctor.txt"]
    for shown in ("id: roof", "host: 192.0.2.1", "4321", "password_file: keys/a.secret"):
        assert shown in texts["config.yaml"]


@pytest.mark.parametrize("name", ["config.yaml", "feeders/mast.yaml"])
@pytest.mark.parametrize(
    "slip",
    [
        "pasword: hunter-1",
        "api_key: hunter-1",
        "password:hunter-1",
        "greeting: login, hunter-1",
        "greeting: {token: hunter-1}",
        "greeting: [hunter-1]",
        "password_file: hunter-1",
        "password_file: hunter-1, unclosed: [",
        "source_ip: me:hunter-1@192.0.2.1",
        "tags: https://192.0.2.1/hunter-1",
    ],
)
def test_a_secret_typed_in_the_wrong_place_is_left_out_too(box, name, slip):
    box.put(name, f"forwarders: [{{type: mqtt, {DIALS}, username: a, {slip}}}]")
    assert name in bundle_of(box)


def test_a_running_mixers_report_is_cleaned_too(box, mixer, clock):
    mixer.configure().start().configure("debug: hunter-1")
    assert "hunter-1" in mixer.ask("mixer.reload")["error"]["message"]
    box.actions = LocalActions(mixer.configure().path, clock)
    assert "debug is" in json.loads(bundle_of(box)["health.json"])["reload_error"]
