"""Both ends of UDPSEC at their plainest, sharing no code with the product.

They stamp from the wall clock, send no status, and hint with a text after NOSESSION.
"""

import json
import os
import time
from base64 import b64decode, b64encode
from hashlib import sha256

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

D = b"AISMIXER-UDPSEC-ECDHE"
N = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
PREHASHED = ec.ECDSA(utils.Prehashed(hashes.SHA256()))


def framed(*parts):
    return b"".join(len(part).to_bytes(4, "big") + part for part in parts)


def digest(*parts):
    return sha256(framed(D, *parts)).digest()


def sign(key, hashed):
    r, s = utils.decode_dss_signature(key.sign(hashed, PREHASHED))
    return utils.encode_dss_signature(r, s if s <= N // 2 else N - s)


def public(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)


def verify(point, signature, hashed):
    assert utils.decode_dss_signature(signature)[1] <= N // 2
    public(point).verify(signature, hashed, PREHASHED)


def share():
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.Encoding.X962, serialization.PublicFormat.CompressedPoint
    return key, os.urandom(32), key.public_key().public_bytes(*form)


def traffic_keys(own, point, transcript):
    secret, salt = (
        own.exchange(ec.ECDH(), public(point)),
        digest(b"SESSION-TRANSCRIPT", *transcript),
    )
    for way in (b"CLIENT-TO-SERVER", b"SERVER-TO-CLIENT"):
        info = framed(D, b"SESSION-KEY-SCHEDULE", way, b"AES-256-GCM-KEY")
        yield AESGCM(HKDF(hashes.SHA256(), 32, salt, info).derive(secret))


def seal(key, plain):
    nonce = os.urandom(12)
    plain = plain if isinstance(plain, bytes) else json.dumps(plain).encode()
    return b"NMEA-D" + nonce + key.encrypt(nonce, plain, b"NMEA")


def unseal(key, packet):
    assert packet[:6] == b"NMEA-D"
    return json.loads(key.decrypt(packet[6:18], packet[18:], b"NMEA"))


class PlainStation:
    def __init__(self, name, identity, hub_point, clock=time.time):
        self.name, self.identity, self.hub_point, self.clock = name, identity, hub_point, clock

    def hello(self, point=None):
        self._own, random, own_point = share()
        seconds, name = int(self.clock()), self.name.encode()
        claims = [name, seconds.to_bytes(8, "big"), random, point or own_point]
        self._said = [*claims, sign(self.identity, digest(b"CLIENT-AUTH", *claims))]
        return b"|".join([b"NMEA-H", name, b"%d" % seconds, *map(b64encode, self._said[2:])])

    def confirm(self, answer):
        word, *fields = answer.split(b"|")
        assert word == b"OK"
        random, point, signature = map(b64decode, fields)
        verify(self.hub_point, signature, digest(b"SERVER-AUTH", *self._said, random, point))
        transcript = [*self._said, random, point, signature]
        self.up, self.down = traffic_keys(self._own, point, transcript)
        return self.data(type="ping", seq=0)

    def data(self, **fields):
        return seal(self.up, {"timestamp": int(self.clock()), "source_id": self.name, **fields})

    def nmea(self, payload="!AIVDM", **fields):
        return self.data(type="nmea", payload=payload, **fields)


class PlainHub:
    """Raises at anything unexpected. `messages` holds all that it has decrypted."""

    def __init__(self, identity, stations, clock=time.time):
        self.identity, self.stations, self.clock = identity, stations, clock
        self.pending, self.active, self.messages = {}, {}, []

    def receive(self, packet, address):
        if packet.startswith(b"NMEA-H|"):
            return self._answer(packet, address)
        if address not in self.pending and address not in self.active:
            return b"NOSESSION|please reconnect"
        try:
            name, up, down = self.pending[address]
            message = unseal(up, packet)
        except Exception:
            if address not in self.active:
                return None
            name, up, down = self.active[address]
            message = unseal(up, packet)
            assert message["type"] == "nmea" or message["seq"] > 0
        else:
            stamp = message["timestamp"]
            assert message == {"type": "ping", "seq": 0, "timestamp": stamp, "source_id": name}
            self.active[address] = self.pending.pop(address)
        assert message["source_id"] == name and type(message["timestamp"]) is int
        self.messages.append(message)
        if message["type"] == "ping":
            pong = {"type": "pong", "seq": message["seq"], "timestamp": int(self.clock())}
            return seal(down, {**pong, "source_id": name})

    def _answer(self, packet, address):
        _, name, seconds, *fields = packet.split(b"|")
        assert abs(int(seconds) - self.clock()) <= 30
        said = [name, int(seconds).to_bytes(8, "big"), *map(b64decode, fields)]
        verify(self.stations[name.decode()], said[4], digest(b"CLIENT-AUTH", *said[:4]))
        own, random, point = share()
        answer = [random, point, sign(self.identity, digest(b"SERVER-AUTH", *said, random, point))]
        self.pending[address] = name.decode(), *traffic_keys(own, said[3], said + answer)
        return b"|".join([b"OK", *map(b64encode, answer)])
