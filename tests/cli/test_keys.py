import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from cryptography.hazmat.primitives import serialization as ser
from cryptography.hazmat.primitives.asymmetric import ec

from aismixer.cli.main import main
from aismixer.system.files import write_atomically
from aismixer.udpsec import keys
from tests.support.udpsec import HUB_KEY, OTHER, STATION

OLD, NEW = keys.as_text(OTHER), keys.as_text(STATION)
PRIVATE = "keys/aismixer_private.pem"


@pytest.fixture
def cli(tmp_path, capsys):
    def run(*words, status=0):
        assert main(["keys", *map(str, words), "--config", str(tmp_path / "config.yaml")]) == status
        out, err = capsys.readouterr()
        assert "BEGIN EC PRIVATE" not in out + err
        return err if status else out

    return run


def listed(cli):
    return dict(line.rsplit(maxsplit=1) for line in cli("list").splitlines())


def test_init_makes_a_private_key_once(cli, tmp_path):
    assert "aismixer keys init" in cli("show", status=1)
    public, path = cli("init"), tmp_path / PRIVATE
    assert keys.as_text(keys.public_point(keys.parse_private(path.read_bytes()))) == public.strip()
    assert "--force" in cli("init", status=1)
    assert cli("show") == public
    assert keys.parse_public(cli("show", "--pem").encode()) == keys.parse_public(public.encode())
    path.chmod(0o644)
    assert cli("init", "--force") != public
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("key", ["private_key_file", "station_private_key"])
def test_the_config_names_the_files(cli, write, tmp_path, key):
    write(f"{key}: a/me.pem\nauthorized_keys_file: b/them.yaml")
    cli("init")
    cli("authorize", "pier_4", NEW)
    assert (tmp_path / "a/me.pem").exists() and (tmp_path / "b/them.yaml").exists()


def pkcs8(key, encryption=None):
    return key.private_bytes(
        ser.Encoding.PEM, ser.PrivateFormat.PKCS8, encryption or ser.NoEncryption()
    )


def test_a_pkcs8_key_saved_on_windows_is_read(cli, write):
    write(b"\xef\xbb\xbf" + pkcs8(HUB_KEY).replace(b"\n", b"\r\n"), PRIVATE)
    assert cli("show").strip() == keys.as_text(keys.public_point(HUB_KEY))


@pytest.mark.parametrize(
    ("pem", "cause"),
    [
        (b"", "not a private key"),
        (keys.public_pem(STATION), "a public key"),
        (pkcs8(HUB_KEY, ser.BestAvailableEncryption(b"x")), "passphrase"),
        (pkcs8(ec.generate_private_key(ec.SECP384R1())), "not a P-256"),
    ],
    ids=range(4),
)
def test_an_unusable_private_key_is_explained(cli, write, pem, cause):
    write(pem, PRIVATE)
    assert cause in cli("show", status=1)


def test_a_public_key_is_taken_in_every_form(cli, write):
    pem = keys.public_pem(STATION)
    forms = [NEW, f" {NEW}\n", write(pem, "a.pem"), write(NEW + "\r\n", "b"), pem.decode()]
    for number, form in enumerate(forms):
        cli("authorize", f"s{number}", form)
    assert list(listed(cli).values()) == [NEW] * len(forms)


def test_refusals_leave_the_file_alone(cli, write, tmp_path):
    cli("authorize", "pier_4", OLD)
    before = (tmp_path / "authorized_keys.yaml").read_bytes()
    assert "already authorised" in cli("authorize", "pier_4", NEW, status=1)
    assert "no '|'" in cli("authorize", "a|b", NEW, status=2)
    assert "44 characters" in cli("authorize", "b", NEW[:-1], status=2)
    assert "cannot read" in cli("authorize", "b", tmp_path / "gone.pem", status=2)
    assert "never leave" in cli("authorize", "b", write(pkcs8(HUB_KEY), "k.pem"), status=2)
    assert "did you mean 'pier_4'" in cli("revoke", "pier4", status=1)
    assert (tmp_path / "authorized_keys.yaml").read_bytes() == before


LAYOUTS = {
    "block": f"# a\nauthorized_clients:  # all\n  # 1\n  - name: old\n    pubkey: {OLD}\n# end\n",
    "flush": f"---\nauthorized_clients:\n- pubkey: '{OLD}'\n  # inside\n  name: old",
    "rows": f"authorized_clients:\n    - {{name: old, pubkey: {OLD}}}\n\n# end\n",
    "flow": f"# top\nauthorized_clients: [{{name: old, pubkey: {OLD}}}]  # all\n",
    "json": f'{{"authorized_clients": [\n  {{"name": "old", "pubkey": "{OLD}"}}\n]}}\n',
    "no entries": "# top\nauthorized_clients:  # all\n# - name: example\n",
    "empty list": "authorized_clients: []  # all\n",
    "null": "authorized_clients: null",
    "comments": "# кей",
    "empty": "",
}
SAVED = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_edits_keep_comments_encoding_owner_and_mode(cli, write, layout, saved):
    text, data = LAYOUTS[layout], SAVED[saved](LAYOUTS[layout])
    path = write(data, "authorized_keys.yaml")
    path.chmod(0o604)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    before, stations = path.stat(), {"old": OLD} if OLD in text else {}

    cli("authorize", "new", NEW)
    assert listed(cli) == {**stations, "new": NEW}
    for name in [*stations, "new"]:
        cli("revoke", name)
    assert listed(cli) == {}

    after, encoding = path.stat(), yaml.reader.Reader(data).encoding
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )
    edited, original = path.read_bytes().decode(encoding), data.decode(encoding)
    assert edited.startswith("\ufeff") == original.startswith("\ufeff")
    assert "\r\n" not in original or edited.count("\n") == edited.count("\r\n")
    comments = [
        [line.partition("#")[2] for line in t.splitlines() if "#" in line] for t in (text, edited)
    ]
    assert comments[0] == comments[1]


@pytest.mark.parametrize("name", ["no", "null", "002320123", "кей 4", 'a: "b" #c', "*x", "🚢"])
def test_a_name_stays_text(cli, tmp_path, name):
    cli("authorize", name, NEW)
    saved = yaml.safe_load((tmp_path / "authorized_keys.yaml").read_bytes())
    assert saved == {"authorized_clients": [{"name": name, "pubkey": NEW}]}
    cli("revoke", name)
    assert listed(cli) == {}


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (
            f"authorized_clients: [{{name: a, pubkey: &k {OLD}}}, {{name: b, pubkey: *k}}]",
            1,
            "by hand",
        ),
        (
            f"authorized_clients:\n- {{name: a, pubkey: {OLD}}}\n- {{name: a, pubkey: {NEW}}}",
            78,
            ":3: 'a' is already on line 2",
        ),
        ("authorised_clients: []", 78, "did you mean 'authorized_clients'"),
    ],
    ids=["alias", "twice", "misspelt"],
)
def test_a_file_that_cannot_be_edited_is_left_alone(cli, write, text, status, message):
    path = write(text, "authorized_keys.yaml")
    assert message in cli("revoke", "a", status=status)
    assert path.read_text() == text


def test_edits_at_the_same_time_are_all_kept(cli, tmp_path):
    words = ["keys", "--config", str(tmp_path / "config.yaml"), "authorize"]
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda name: main([*words, name, NEW]), "abcdefgh")) == {0}
    assert set("abcdefgh") <= set(listed(cli))


def test_a_failed_write_leaves_the_old_file_and_a_link_stays_a_link(write, monkeypatch, tmp_path):
    path, link = write("old", "real"), tmp_path / "link"
    link.symlink_to(path)
    write_atomically(link, b"new", 0o600)
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(OSError):
        write_atomically(link, b"newer", 0o600)
    assert path.read_text() == "new" and link.is_symlink()
    assert set(tmp_path.iterdir()) == {path, link}
