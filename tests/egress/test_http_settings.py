"""The keys of an HTTP forwarder. No host here is ever contacted."""

import subprocess
import sys

import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from tests.support.process import environment

pytest.importorskip("aiohttp")
URL = "url: 'https://api.example.net/SECRET?key=SECRET'"


@pytest.fixture
def read(write):
    write("\ufeffSECRET\r\n", "token")
    write("Bearer SECRET", "prefixed")
    write("SECRET\nX-More: 1", "two-lines")
    return lambda keys: load(write(f"forwarders: [{{type: http, {keys}}}]")).config.forwarders[0]


def test_the_defaults_and_a_name_without_secrets(read):
    settings = read(f"{URL}, token_file: token")
    assert (settings.interval, settings.max_age, settings.token_file) == (10, 300, "SECRET")
    assert settings.name == "http:api.example.net:443"
    assert "SECRET" not in repr(settings)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.2:81", "[::1]:81"])
def test_a_token_may_go_in_the_clear_over_loopback(read, host):
    assert read(f"url: 'HTTP://{host}', token_file: token").token_file


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ("interval: 5", "needs 'url'"),
        ("url: api.example.net/SECRET", "must start with"),
        ("url: [SECRET]", "must start with"),
        ("url: 'https://a.example/SECRET x'", "percent-encode"),
        ('url: "https://a.example/SECRET\\nx"', "percent-encode"),
        ("url: 'https://a.example/x#SECRET'", "percent-encode"),
        ("url: 'https://me:SECRET@a.example/'", "use token_file"),
        ("url: 'https://a.example:SECRET/'", "no valid host"),
        ("url: 'https://a.example:0/SECRET'", "no valid host"),
        ("url: 'https:///SECRET'", "no valid host"),
        ("url: 'https://[SECRET/'", "no valid host"),
        ("url: 'https://a..example/SECRET'", "no valid host"),
        ("url:https://a.example/SECRET", "unknown key"),
        ("url: https://a.example/a,SECRET", "in quotes"),
        (f"{URL}, token: SECRET", "did you mean 'token_file'"),
        (f"{URL}, host: SECRET", "unknown key 'host'"),
        (f"{URL}, token_file: SECRET", "cannot read this file: No such file"),
        (f"{URL}, token_file: {200 * 'SECRET'}", "must name a file"),
        (f"{URL}, token_file: prefixed", "without the word Bearer"),
        (f"{URL}, token_file: two-lines", "on one line"),
        ("url: 'http://a.example/SECRET', token_file: token", "unencrypted"),
        ("url: 'http://127.0.0.1.example/', token_file: token", "unencrypted"),
        (f"{URL}, interval: 10m", "raise max_age"),
        (f"{URL}, interval: 0", "must be a time"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_mistake_is_explained_without_quoting_a_secret(read, keys, advice):
    with pytest.raises(ConfigError, match=advice) as raised:
        read(keys)
    assert "secret" not in " ".join(fault.message for fault in raised.value.faults).lower()


def test_a_reload_keeps_the_buffer_unless_the_url_or_the_format_changes(read):
    identity = read(URL).identity
    assert read(f"{URL}, token_file: token, interval: 1, max_age: 5").identity == identity
    assert read(f"{URL}, format: json").identity != identity
    assert read("url: https://api.example.net/other").identity != identity


def test_aiohttp_is_not_imported_for_other_forwarders(write):
    path = write("forwarders: [{host: 127.0.0.1, port: 9}]")
    program = (
        "import pathlib, sys, aismixer.runtime.service, aismixer.config.load as config;"
        f"config.load(pathlib.Path({str(path)!r})); sys.exit('aiohttp' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], env=environment(), check=True)
