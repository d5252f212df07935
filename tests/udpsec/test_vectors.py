"""The recorded exchange, in both roles. Signatures are random, so the recorded ones are used."""

import json
from base64 import b64decode
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from aismixer.health.counters import Counters
from aismixer.udpsec import handshake, keys, wire
from aismixer.udpsec.hub import Hub
from aismixer.udpsec.station import Station
from aismixer.udpsec.timing import Timing

V = json.loads((Path(__file__).parents[1] / "vectors/udpsec.json").read_text())
KEY = {
    name: ec.derive_private_key(int(scalar, 16), ec.SECP256R1())
    for name, scalar in V["private_scalars"].items()
}
HELLO = wire.ClientHello.decode(V["client_hello"].encode())
ANSWER = wire.ServerHello.decode(V["server_hello"].encode())
WALL = 1_800_000_000
PAYLOAD = json.loads(V["nmea"]["plaintext"])["payload"].encode()


def packet(name):
    return bytes.fromhex(V[name]["packet"])


@pytest.fixture(autouse=True)
def recorded_signatures(monkeypatch):
    signatures = {V["client_auth_digest"]: HELLO, V["server_auth_digest"]: ANSWER}
    monkeypatch.setattr(handshake, "sign", lambda _, digest: signatures[digest.hex()].signature)


def use_nonces_of(monkeypatch, *names):
    nonces = iter(packet(name)[6:18] for name in names)
    monkeypatch.setattr(wire, "token_bytes", lambda _: next(nonces))


def test_the_transcript_and_the_traffic_keys():
    assert handshake.transcript(HELLO, ANSWER).hex() == V["transcript_hash"]
    own = handshake.Secrets(KEY["station_ephemeral"], HELLO.random)
    derived = handshake.derive(own, keys.from_point(ANSWER.ephemeral), HELLO, ANSWER)
    for key, name in zip(derived, ("c2s_key", "s2c_key"), strict=True):
        assert wire.seal(key, {}, b"n" * 12) == wire.seal(
            AESGCM(bytes.fromhex(V[name])), {}, b"n" * 12
        )


def test_as_the_hub(monkeypatch):
    own = handshake.Secrets(KEY["mixer_ephemeral"], ANSWER.random)
    stations = {"pier_4": b64decode(V["authorized_keys_pubkey"])}
    hub = Hub(KEY["mixer_identity"], stations, draw=lambda: own)
    use_nonces_of(monkeypatch, "confirmation_pong")
    assert hub.receive(V["client_hello"].encode(), "a", 0, WALL).reply.decode() == V["server_hello"]
    pong = hub.receive(packet("confirmation_ping"), "a", 0, WALL).reply
    assert pong == packet("confirmation_pong")
    assert hub.receive(packet("nmea"), "a", 0, WALL).payload == PAYLOAD


def test_as_the_station(monkeypatch):
    own = handshake.Secrets(KEY["station_ephemeral"], HELLO.random)
    hub_key = keys.public_point(KEY["mixer_identity"])
    station = Station("pier_4", KEY["station_identity"], hub_key, Timing(), Counters(), lambda: own)
    use_nonces_of(monkeypatch, "confirmation_ping", "nmea")
    assert station.poll(0, WALL) == [V["client_hello"].encode()]
    assert station.receive(V["server_hello"].encode(), 0, WALL) == [packet("confirmation_ping")]
    assert station.receive(packet("confirmation_pong"), 0, WALL) == []
    assert station.send(PAYLOAD + b"\r\n", 0, WALL) == [packet("nmea")]
