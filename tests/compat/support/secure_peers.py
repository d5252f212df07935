"""The independent UDPSEC peers, on real sockets and with the key files that a release made."""

from base64 import b64decode
from contextlib import suppress
from datetime import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

from tests.compat.support.peers import LOOPBACK, port_of
from tests.support.net import PATIENCE, udp_socket, wait_for
from tests.support.plain_udpsec import PlainHub, PlainStation, unseal

PRIVATE_KEY = "keys/aismixer_private.pem"


def public_key(folder):
    """The 44 characters that `keys show` printed for the key in this folder."""
    return (folder / "public.txt").read_text().strip()


def private_key(folder):
    return load_pem_private_key((folder / PRIVATE_KEY).read_bytes(), None)


def self_signed_certificate():
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=Test authority")
    builder = x509.CertificateBuilder(
        issuer_name=name,
        subject_name=name,
        public_key=key.public_key(),
        serial_number=1,
        not_valid_before=datetime(2020, 1, 1),
        not_valid_after=datetime(2120, 1, 1),
    )
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)


class Station(PlainStation):
    """A station with pier_4's key, which sends to the product's hub on `port`."""

    def __init__(self, keys, port, name="pier_4"):
        super().__init__(name, private_key(keys / "station"), b64decode(public_key(keys / "hub")))
        self._socket = udp_socket()
        self._socket.settimeout(PATIENCE)
        self._socket.connect((LOOPBACK, port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()

    def send(self, packet):
        self._socket.send(packet)

    def exchange(self, packet):
        self.send(packet)
        return self._socket.recv(65535)

    def connect(self):
        """Shake hands, and give the pong that confirms the session."""
        confirmation = self.confirm(self.exchange(self.hello()))
        return unseal(self.down, self.exchange(confirmation))

    def ping(self, seq, **fields):
        return unseal(self.down, self.exchange(self.data(type="ping", seq=seq, **fields)))


class Hub(PlainHub):
    """A hub that has authorised pier_4. It answers only while a test waits on it."""

    def __init__(self, keys, authorised="station"):
        stations = {"pier_4": b64decode(public_key(keys / authorised))}
        super().__init__(private_key(keys / "hub"), stations)
        self._socket = udp_socket()
        self._socket.setblocking(False)
        self.port = port_of(self._socket)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()

    def serve_until(self, condition):
        return wait_for(lambda: self._answer_all() or condition(), lambda: f"{self.messages}")

    def wait_for_nmea(self, count):
        def nmea():
            return [message for message in self.messages if message["type"] == "nmea"]

        self.serve_until(lambda: len(nmea()) >= count)
        return nmea()

    def _answer_all(self):
        with suppress(BlockingIOError):
            while True:
                packet, address = self._socket.recvfrom(65535)
                if reply := self.receive(packet, address):
                    self._socket.sendto(reply, address)
