"""Both ends of the uplink's version 1, written from docs/reference/uplink-protocol.md.

They stand for the stations and hubs of 1.1.0, so they must never learn anything that is newer.
"""

import json
import ssl
import time
import zlib
from base64 import b32decode, b32encode, b64decode, b64encode
from datetime import datetime
from hashlib import sha256
from io import BytesIO

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.compat.support import peers
from tests.compat.support.secure_peers import PRIVATE_KEY, private_key, public_key
from tests.compat.support.traffic import armoured, bits_of, checksum

_FLUSH_MARK = b"\0\0\xff\xff"
_HAS_TIMESTAMP, _HAS_ORIGIN, _IS_UNCERTAIN = 1, 2, 4


def uint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + uint(number >> 7)


def signed(number):
    return uint(2 * number if number >= 0 else -2 * number - 1)


def sized(data):
    return uint(len(data)) + data


def read_uint(stream):
    byte = stream.read(1)
    assert byte, "the bytes end before a number does"
    return byte[0] if byte[0] < 0x80 else byte[0] & 0x7F | read_uint(stream) << 7


def read_signed(stream):
    half, is_negative = divmod(read_uint(stream), 2)
    return -half - 1 if is_negative else half


def read_sized(stream):
    return stream.read(read_uint(stream))


def key_hash(owner):
    """The SHA-256 of the public key in this folder. Ids, pins and issuers are parts of it."""
    return sha256(b64decode(public_key(owner))).digest()


def node_id(owner):
    return key_hash(owner)[:6]


def record(*lines, age=0, timestamp=None, origin=None, path=b"", is_time_uncertain=False):
    """One message, which was heard `age` milliseconds before its frame was made."""
    return {
        "sentences": [line.decode().strip() for line in lines],
        "age": age,
        "timestamp": timestamp,
        "origin": origin,
        "path": path,
        "is_time_uncertain": is_time_uncertain,
    }


def pack_records(records):
    times, bodies, age, timestamp = b"", b"", 0, 0
    for each in records:
        times, age = times + signed(age - each["age"]), each["age"]
        flags, fields = _IS_UNCERTAIN * each["is_time_uncertain"], b""
        if each["timestamp"] is not None:
            flags, fields = flags | _HAS_TIMESTAMP, signed(each["timestamp"] - timestamp)
            timestamp = each["timestamp"]
        if each["origin"]:
            flags |= _HAS_ORIGIN
            fields += sized(each["origin"].encode()) + sized(each["path"])
        bodies += uint(8 * len(each["sentences"]) + flags) + fields
        bodies += b"".join(map(_pack_sentence, each["sentences"]))
    return uint(len(records)) + times + bodies


def read_records(stream):
    steps = [read_signed(stream) for _ in range(read_uint(stream))]
    records, age, timestamp = [], 0, 0
    for step in steps:
        count, flags = divmod(read_uint(stream), 8)
        age, fields = age - step, {"is_time_uncertain": bool(flags & _IS_UNCERTAIN)}
        if flags & _HAS_TIMESTAMP:
            fields["timestamp"] = timestamp = timestamp + read_signed(stream)
        if flags & _HAS_ORIGIN:
            fields |= {"origin": read_sized(stream).decode(), "path": read_sized(stream)}
        records.append(record(*(_read_sentence(stream) for _ in range(count)), age=age, **fields))
    return records


def _pack_sentence(text):
    body, _, written_checksum = text[1:].partition("*")
    if not text.startswith("!") or written_checksum.encode() != checksum(body.encode()):
        return text.encode() + b"\0" + uint(0)
    *head, payload, fill_bits = body.split(",")
    bits = bits_of(payload) + "0" * (-6 * len(payload) % 8)
    packed = int(bits, 2).to_bytes(len(bits) // 8, "big")
    return ",".join([*head, "", fill_bits]).encode() + b"\0" + uint(len(payload)) + packed


def _read_sentence(stream):
    text = b""
    while (byte := stream.read(1)) not in (b"\0", b""):
        text += byte
    if not (length := read_uint(stream)):
        return text
    size = -(-6 * length // 8)
    number = int.from_bytes(stream.read(size), "big") >> (8 * size - 6 * length)
    head, comma, fill_bits = text.rpartition(b",")
    body = head + armoured([(number, 6 * length)]).encode() + comma + fill_bits
    return b"!%b*%b" % (body, checksum(body))


def _read_fields(letter, stream):
    if letter in "HWXS":
        return json.loads(stream.read())
    if letter in "LB":
        numbering = {"stream": read_uint(stream), "first": read_uint(stream)}
        return {**numbering, "clock": read_signed(stream), "records": read_records(stream)}
    if letter == "A":
        is_keeping, spans = read_uint(stream), []
        while stream.tell() < len(stream.getvalue()):
            spans.append([read_uint(stream) for _ in range(3)])
        return {"is_keeping": is_keeping, "spans": spans}
    if letter == "P":
        return {"clock": read_signed(stream), "seconds": read_uint(stream)}
    if letter == "T":
        return {"clock": read_signed(stream)}
    return {"size": read_uint(stream)} if letter == "O" else {}


class _Link:
    """One end of a connection. It fails on any frame that version 1 would not take."""

    TAKES = ""

    def __init__(self, connection):
        self._socket, self._stream = connection, connection.makefile("rb")
        self._deflate, self._inflate = zlib.compressobj(wbits=-15), zlib.decompressobj(-15)
        self._waiting = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._stream.close()
        self._socket.close()

    def peer_key(self):
        key = x509.load_der_x509_certificate(self._socket.getpeercert(True)).public_key()
        return b64encode(key.public_bytes(Encoding.X962, PublicFormat.CompressedPoint)).decode()

    def send(self, letter, body=b""):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        packed = self._deflate.compress(letter.encode() + data)
        packed += self._deflate.flush(zlib.Z_SYNC_FLUSH)
        self._socket.sendall(sized(packed.removesuffix(_FLUSH_MARK)))

    def take(self, wanted):
        """The fields of the next frame with this letter. Other frames wait for their turn."""
        while not (found := [frame for frame in self._waiting if frame[0] == wanted]):
            frame = BytesIO(self._inflate.decompress(read_sized(self._stream) + _FLUSH_MARK))
            letter = frame.read(1).decode()
            assert letter in self.TAKES, f"version 1 has no frame {letter} in this direction"
            fields = _read_fields(letter, frame)
            assert not frame.read(), f"the frame {letter} goes on past its last field"
            assert letter != "X" or wanted == "X", f"the hub refuses: {fields}"
            self._waiting.append((letter, fields))
        self._waiting.remove(found[0])
        return found[0][1]

    def send_line(self, message):
        self._socket.sendall(json.dumps(message).encode() + b"\n")

    def read_line(self):
        return json.loads(self._stream.readline(1024))


class Station(_Link):
    """It dials the product's hub with the key in the folder `owner`, or with none, to join."""

    TAKES = "WXARGC"
    STREAM = (1 << 62) + 7

    def __init__(self, port, owner=None):
        context = _context(ssl.PROTOCOL_TLS_CLIENT, owner)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        super().__init__(context.wrap_socket(peers.tcp_client(port)))
        self._sent = 0

    @staticmethod
    def clock():
        """It is nowhere near the hub's own, as on another machine."""
        return round(1000 * time.monotonic()) + 5_000_000_000

    def hello(self, name="pier_4", **fields):
        usual = {"version": 1, "station": name, "software": "1.1.0", "stream": self.STREAM}
        self.send("H", {**usual, "clock": self.clock(), **fields})

    def send_batch(self, letter, *records, first=None):
        """The records get the next numbers, unless `first` says otherwise."""
        if first is None:
            first, self._sent = self._sent, self._sent + len(records)
        head = uint(self.STREAM) + uint(first) + signed(self.clock())
        self.send(letter, head + pack_records(records))

    def leave(self):
        """Return once the hub has acknowledged every message, and nothing else."""
        self.send("Q")
        acknowledged = set()
        while len(acknowledged) < self._sent:
            for stream, first, count in self.take("A")["spans"]:
                acknowledged |= {(stream, first + step) for step in range(count)}
        assert acknowledged == {(self.STREAM, number) for number in range(self._sent)}


class Hub(_Link):
    """It takes the next connection, with the hub's key. Of all keys it lets in the station's."""

    TAKES = "HLOBPTSQ"

    def __init__(self, listener, keys):
        context = _context(ssl.PROTOCOL_TLS_SERVER, keys / "hub")
        context.verify_mode, context.num_tickets = ssl.CERT_OPTIONAL, 0
        issuer = _certificate(keys / "station", keys / "hub", is_issuer=True)
        context.load_verify_locations(cadata=issuer.decode())
        super().__init__(context.wrap_socket(peers.accept(listener), server_side=True))

    def welcome(self, **fields):
        """Give the station's `Hello`."""
        hello, now = self.take("H"), round(1000 * time.time())
        usual = {"version": 1, "unix_time": now, "is_time_certain": False, "is_keeping": True}
        self.send("W", {**usual, **fields})
        return hello

    def take_records(self, letter, count):
        """So many records, however they are batched. Each gains its `stream` and its `number`."""
        records = []
        while len(records) < count:
            batch = self.take(letter)
            for number, each in enumerate(batch["records"], batch["first"]):
                records.append({**each, "stream": batch["stream"], "number": number})
        return records

    def acknowledge(self, records, is_keeping=True):
        spans = (uint(each["stream"]) + uint(each["number"]) + uint(1) for each in records)
        self.send("A", uint(is_keeping) + b"".join(spans))


def join_code(secret, hub, port):
    body = secret + key_hash(hub)[:16] + port.to_bytes(2, "big") + peers.LOOPBACK.encode()
    return "AIS1" + b32encode(body + zlib.crc32(body).to_bytes(4, "big")).decode().rstrip("=")


def parse_join_code(code):
    assert code.startswith("AIS1")
    digits = code[4:].replace("-", "").strip()
    data = b32decode(digits + "=" * (-len(digits) % 8))
    assert zlib.crc32(data[:-4]).to_bytes(4, "big") == data[-4:]
    port = int.from_bytes(data[28:30], "big")
    return {"secret": data[:12], "pin": data[12:28], "port": port, "host": data[30:-4].decode()}


def _context(protocol, owner):
    context = ssl.SSLContext(protocol)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    if owner:
        (owner / "certificate.pem").write_bytes(_certificate(owner, owner))
        context.load_cert_chain(owner / "certificate.pem", owner / PRIVATE_KEY)
    return context


def _certificate(owner, signer, is_issuer=False):
    issuer = x509.Name.from_rfc4514_string(f"CN={key_hash(owner).hex()[:32]}")
    builder = x509.CertificateBuilder(
        issuer_name=issuer,
        subject_name=issuer if is_issuer else x509.Name.from_rfc4514_string("CN=aismixer"),
        public_key=private_key(owner).public_key(),
        serial_number=1 if is_issuer else 2,
        not_valid_before=datetime(1960, 1, 1),
        not_valid_after=datetime(9999, 12, 31),
    ).add_extension(x509.BasicConstraints(is_issuer, None), critical=True)
    return builder.sign(private_key(signer), hashes.SHA256()).public_bytes(Encoding.PEM)
