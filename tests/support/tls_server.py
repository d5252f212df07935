"""A certificate authority of the test's own, and TLS servers that it vouches for."""

import asyncio
import socket
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from aismixer.net import tcp
from aismixer.net.tls import TlsLayer, client_context
from tests.support.net import PATIENCE, free_port
from tests.support.tcp import dial, listen

PEM = serialization.Encoding.PEM


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


class Authority:
    """Its own certificate is the file `ca_file`, in `folder`."""

    def __init__(self, folder):
        self._folder, self._key = folder, ec.generate_private_key(ec.SECP256R1())
        self.ca_file = folder / "ca.pem"
        self.ca_file.write_bytes(self._sign("CA", self._key, x509.BasicConstraints(True, None), 1))

    def issue(self, host="localhost", days_left=1):
        """The path of a file that holds a server's certificate and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.IPAddress(ip_address(host)) if host[0].isdigit() else x509.DNSName(host)
        certificate = self._sign("server", key, x509.SubjectAlternativeName([name]), days_left)
        form, in_clear = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        path = self._folder / "server.pem"
        path.write_bytes(certificate + key.private_bytes(PEM, form, in_clear))
        return path

    def server_context(self, *args, **options):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.issue(*args, **options))
        return context

    def _sign(self, subject, key, extension, days_left):
        now = datetime.now(UTC)
        builder = (
            x509.CertificateBuilder()
            .subject_name(_name(subject))
            .issuer_name(_name("CA"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=9))
            .not_valid_after(now + timedelta(days=days_left))
            .add_extension(extension, critical=False)
        )
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM)


async def connected_pair(authority, cleanup):
    """Our socket and its TLS, and the server's blocking TLS socket, after their handshake."""
    with listen(port := free_port()) as listener:
        ours, theirs = cleanup.enter_context(dial(port)), listener.accept()[0]
    ours.setblocking(False)
    tcp.tune(ours)
    theirs.settimeout(PATIENCE)
    theirs.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    context = authority.server_context()
    tls = TlsLayer(ours, client_context(authority.ca_file.read_text()), "localhost")
    accepting = asyncio.to_thread(
        context.wrap_socket, theirs, server_side=True, suppress_ragged_eofs=False
    )
    server, _ = await asyncio.gather(accepting, tls.handshake())
    return ours, tls, cleanup.enter_context(server)


class LoopServer:
    """A server on the test's own event loop, so that it keeps up with fake time.

    It speaks TLS if it is given a context.
    """

    def __init__(self, context=None):
        self.port, self._context = free_port(), context
        self.clients = asyncio.Queue()
        self._writers = []

    async def __aenter__(self):
        self._server = await asyncio.start_server(
            self._admit, "127.0.0.1", self.port, ssl=self._context
        )
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.sleep(0)

    async def accept(self):
        """The reader and the writer of the next connection."""
        return await asyncio.wait_for(self.clients.get(), PATIENCE)

    def _admit(self, reader, writer):
        self._writers.append(writer)
        self.clients.put_nowait((reader, writer))
