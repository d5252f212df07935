"""Every config in the manual is read by the product's own reader."""

import json
import re
from base64 import b64encode
from types import NoneType
from typing import get_args

import pytest
import yaml

from aismixer.appliance import wireguard
from aismixer.captures.settings import read_settings
from aismixer.config.document import parse_document
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.config.section import read_value
from aismixer.transports import transports_for
from aismixer.udpsec import keys
from tests.docs import commands, product
from tests.docs.manual import PAGES, made_up
from tests.support.process import ROOT
from tests.support.tls_server import Authority
from tests.support.udpsec import HUB, OTHER, STATION_KEY

KEYS = {"HUB_KEY": keys.as_text(HUB), "SPARE_KEY": keys.as_text(OTHER)}
SECRET_FILES = "api", "feed-login", "store-password", "alert-urls"
# A file that the config only names is read once a config uses it.
HUB_CONFIG = "uplink_inputs: [{listen_ip: 127.0.0.1, listen_port: 19999}]"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A folder with the files that the manual has the reader make."""
    path = tmp_path_factory.mktemp("settings")
    (path / "keys").mkdir()
    (path / "feeders").mkdir()
    (path / "keys/aismixer_private.pem").write_bytes(keys.private_pem(STATION_KEY))
    (path / "keys/hub.pem").write_bytes(keys.public_pem(HUB))
    Authority(path).ca_file.rename(path / "provider-ca.pem")
    for name in SECRET_FILES:
        (path / "keys" / name).write_text("json://localhost\n")
    return path


def configs_on(page):
    """The YAML blocks, and the lines that a command appends to the config."""
    yield from (block.text for block in page.blocks if block.language == "yaml")
    yield from (
        c.words[1] for c in commands.on_page(page) if re.match(r"echo \w+: ", " ".join(c.words))
    )


def read_config(text, folder):
    """A block is config.yaml, unless its first line is a comment that names another file."""
    named = re.match(r"# (\S+\.ya?ml)\n", text)
    name = named[1] if named else "config.yaml"
    for placeholder, key in KEYS.items():
        text = text.replace(placeholder, key)
    if name == "prometheus.yml":
        assert all((ROOT / "etc" / each).exists() for each in yaml.safe_load(text)["rule_files"])
        return
    (folder / "config.yaml").write_text(HUB_CONFIG)
    (folder / name).write_text(text)
    try:
        if name.startswith(("config.", "feeders/", "authorized_keys.", "udp_alias_map.")):
            load(folder / "config.yaml")
        else:
            read_settings(folder / name)
    except ConfigError as error:
        if lacks_a_library(error):
            pytest.skip(str(error))
        raise
    finally:
        (folder / name).unlink()


def lacks_a_library(error):
    return bool(re.search(r"apt install (python3-|apprise)", str(error)))


def wrong_settings(page, folder):
    """Inline code of the form `key: value` that no section of the config accepts."""
    settings = [span for _, span in page.spans if re.fullmatch(r"[a-z_.]+: \S.*", span)]
    return [setting for setting in settings if not is_accepted(setting, folder)]


def is_accepted(setting, folder):
    ((path, node),) = parse_document(setting.encode(), folder / "config.yaml").entries().items()
    key = path.rpartition(".")[2]
    if key == "type" and node.value in transports_for("forwarder"):
        return True
    for section in product.sections():
        kind, _ = section.keys().get(key, (None, None))
        if node.value is None and NoneType in get_args(kind):
            return True
        if kind:
            try:
                read_value(kind, node)
            except ConfigError as error:
                if not lacks_a_library(error):
                    continue
            return True
    return False


@pytest.mark.parametrize(
    "text", [pytest.param(text, id=str(page)) for page in PAGES for text in configs_on(page)]
)
def test_a_config_is_valid(text, folder):
    read_config(text, folder)


def test_settings_in_the_prose_are_valid(folder):
    assert [(str(page), each) for page in PAGES for each in wrong_settings(page, folder)] == []


def test_the_json_examples_parse():
    assert [json.loads(b.text) for page in PAGES for b in page.blocks if b.language == "json"]


def test_the_tunnels_config_is_valid():
    (text,) = [b.text for page in PAGES for b in page.blocks if b.text.startswith("[Interface]")]
    text = re.sub(r"THE .* KEY", b64encode(bytes(range(32))).decode(), text)
    assert wireguard.read(text.encode(), "wireguard.conf")


@pytest.mark.parametrize(
    "text",
    [
        "```yaml\nverify_checksum: true\n```",
        "```yaml\nforwarders: [{host: 192.0.2.1}]\n```",
        "```yaml\n# feeders/mast.yaml\ninput: {baud: 9600}\n```",
        "```yaml\n# authorized_keys.yaml\nauthorized_clients: [{name: a, pubkey: b}]\n```",
        "```yaml\n# udp_alias_map.yaml\nudp_alias_map: [{address: 192.0.2.7}]\n```",
        "```yaml\n# harbour.yaml\nforwarders: [{filter: {inside: 1}}]\n```",
        "```sh\necho 'sdr: {gains: 1}' | sudo tee -a /etc/aismixer/config.yaml\n```",
    ],
)
def test_a_wrong_config_is_found(text, folder):
    (config,) = configs_on(made_up(text))
    with pytest.raises(ConfigError):
        read_config(config, folder)


def test_a_wrong_setting_is_found(folder):
    page = made_up("`assembly: guarded`, `assembly: careful`, `asembly: guarded`")
    assert wrong_settings(page, folder) == ["assembly: careful", "asembly: guarded"]
