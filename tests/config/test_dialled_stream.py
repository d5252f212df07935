import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.load import load

TOKEN = "k7Qz-09xPw4Lm"
INPUT = "tcp_inputs: [{host: feed.example.net, port: 5600, %s}]"
FORWARDER = "forwarders: [{type: tcp, host: feed.example.net, port: 5600, %s}]"
either_way = pytest.mark.parametrize("entry", [INPUT, FORWARDER], ids=["input", "forwarder"])


def settings(path):
    (endpoint,) = load(path).config.endpoints
    return endpoint


@either_way
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["", "\n", "\r\n", "\r\n\r\n"])
def test_a_greeting_file_may_have_a_bom_and_any_line_end(write, entry, encoding, line_end):
    write(f"sjö {TOKEN}{line_end}".encode(encoding), "token")
    loaded = settings(write(entry % "greeting_file: token"))
    assert loaded.first_line == f"sjö {TOKEN}\r\n".encode()
    assert TOKEN not in repr(loaded)


@pytest.mark.parametrize("typed", ["'?WATCH={\"nmea\":true};'", '?WATCH={"nmea":true};'])
def test_a_greeting_is_sent_as_it_was_typed(write, typed):
    path = write(f"tcp_inputs:\n- host: localhost\n  port: 2947\n  greeting: {typed}")
    assert settings(path).first_line == b'?WATCH={"nmea":true};\r\n'


@either_way
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("greeting: hello, greeting_file: token", "keep either greeting or greeting_file"),
        (f"greeting: {{key: {TOKEN}}}", "put it in single quotes"),
        (f'greeting: "{TOKEN}\\nmore"', "must be one line"),
        (f"greeting_file: {TOKEN}", "names no file"),
        pytest.param(f"greeting_file: {TOKEN * 30}", "names no file", id="long"),
        pytest.param(f"greeting_file: {TOKEN * 90}", "names no file", id="longer"),
        ("greeting_file: two-lines", "must hold the greeting alone"),
        ("greeting_file: empty", "must hold the greeting alone"),
        ("tls: true, ca_file: token", "holds no certificate"),
    ],
)
def test_a_mistake_is_named_and_the_secret_is_not(write, entry, keys, words):
    for name, text in {"token": TOKEN, "two-lines": f"{TOKEN}\n{TOKEN}", "empty": ""}.items():
        write(text, name)
    with pytest.raises(ConfigError, match=words) as caught:
        load(write(entry % keys))
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize("key", ["tls", "ca_file", "greeting", "greeting_file"])
def test_an_input_that_listens_refuses_the_keys(write, key):
    with pytest.raises(ConfigError, match=f"yaml:4: {key} works only where we dial"):
        load(write(f"tcp_inputs:\n- listen_ip: 127.0.0.1\n  listen_port: 5600\n  {key}: true"))
