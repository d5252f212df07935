"""The keys `http.tiles` and `source_positions`, and the words for drops."""

import json
from urllib.request import ProxyHandler, build_opener

import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.health.drop_words import WORDS
from aismixer.health.drops import Drop
from tests.support.net import PATIENCE, free_port, wait_for
from tests.support.tcp import get

pytest.importorskip("aiohttp")
pytest.importorskip("prometheus_client")


def tiles(url, port=8080):
    return f"http:\n  listen_port: {port}\n  tiles:\n    url: {url}\n    attribution: © <Us>\n"


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("https://tiles.example.net/{z}/{x}/{y}.png", "https://tiles.example.net"),
        ("https://{s}.example.net/{z}/{x}/{-y}{r}.png?key=a;b", "https://*.example.net"),
        ("'http://192.0.2.1:8081/{z}/{y}/{x}'", "http://192.0.2.1:8081"),
    ],
)
def test_tiles_come_from_one_origin(write, url, origin):
    assert load(write(tiles(url))).config.http.tiles.origin == origin


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (tiles("tiles.example.net/{z}/{x}/{y}.png"), "https://"),
        (tiles("https://example.net;script-src/{z}/{x}/{y}"), "https://"),
        (tiles("https://example.net/{z}/{x}.png"), "must have"),
        (tiles("https://example.net/{z}/{x}/{y}?key={apikey}"), "fill in any other"),
        ("http: {tiles: {url: 'https://example.net/{z}/{x}/{y}'}}", "attribution"),
        ("source_positions: {pier_4: {lat: 54, lon: 10}}", "like udpsec:pier_4"),
        ("source_positions: {'udp:roof': {lat: 91, lon: 10}}", "lat"),
    ],
)
def test_a_mistake_is_explained(write, config, words):
    with pytest.raises(ConfigError, match=words):
        load(write(config))


def test_the_policy_allows_images_from_the_tile_server_only_while_it_is_set(mixer):
    port = free_port()

    def policy():
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/", None, PATIENCE) as r:
            return r.headers["Content-Security-Policy"]

    def told():
        return json.loads(get(port, "/api/overview")[1])["tiles"]

    mixer.configure(f"http: {{listen_port: {port}}}").start()
    plain = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
    assert (policy(), told()) == (plain, None)
    mixer.reload(tiles("https://{s}.example.net/{z}/{x}/{y}", port))
    assert policy() == plain.replace("data:", "data: https://*.example.net")
    assert wait_for(told)["attribution"] == "© <Us>"


def test_every_drop_has_words_of_its_own():
    assert WORDS.keys() == set(Drop)
    assert len(set(WORDS.values())) == len(WORDS)
