"""The client's side of TLS, over a non-blocking TCP socket.

TLS runs in memory and we move its records ourselves. An `SSLSocket` would hide decrypted data from
the event loop, and would not tell which of our bytes the peer's TCP has acknowledged.

- Whenever `recv` has something to give, the socket is readable. Nothing is stranded here.
- At most one record of data waits here for room in the kernel.
- Data counts as acknowledged only with the whole of its record, as a part cannot be decrypted.
"""

import asyncio
import socket
import ssl
from collections import deque
from contextlib import suppress

from aismixer.net import tcp

_HEADER_SIZE = 5
"""A record's header ends with the length of its body, in two bytes."""
_RECORD_DATA = 16 << 10
_MAX_UNSENT = 4 * _RECORD_DATA
_MAX_READS = 16
"""One `recv` reads the socket at most this often, in case the peer's records hold no data."""
_NOT_TLS = {"WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG"}


def client_context(certificates: str | None) -> ssl.SSLContext:
    """A context that trusts these certificates, or else the system's. This blocks."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    set_trust(context, certificates)
    return context


def set_trust(context: ssl.SSLContext, certificates: str | None) -> None:
    """The rules of `create_default_context` differ between versions of Python, and these do not."""
    context.options |= ssl.OP_NO_RENEGOTIATION
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if certificates:
        context.load_verify_locations(cadata=certificates)
    else:
        context.load_default_certs()


def _in_plain_words(error: ssl.SSLError) -> ConnectionError:
    words = (error.reason or "unknown error").replace("_", " ").lower()
    return ConnectionError(f"its TLS failed: {words}")


class TlsLayer:
    """Encrypts one connection. After `handshake`, it is read and written like its socket.

    The server's certificate must bear the name, or the address, in `host`.
    """

    def __init__(self, sock: socket.socket, context: ssl.SSLContext, host: str) -> None:
        self._sock = sock
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        name = host.partition("%")[0].removesuffix(".")
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_hostname=name)
        self._has_ended = False
        self._error: OSError | None = None
        self._unsent = bytearray()
        # How much has been encrypted, and for each unacknowledged record, where in that it ends
        # and how much data it holds.
        self._encrypted_bytes = 0
        self._records: deque[tuple[int, int]] = deque()

    async def handshake(self) -> None:
        """Raises SSLCertVerificationError if the server cannot be trusted, or another OSError."""
        # We read exactly to the end of each record, so that data which follows the handshake stays
        # in the kernel, where the event loop sees it.
        body_size = 0
        while not await self._advance_handshake():
            piece = await self._read_exactly(body_size or _HEADER_SIZE)
            self._incoming.write(piece)
            body_size = 0 if body_size else int.from_bytes(piece[-2:])

    def encrypt_opening(self, data: bytes) -> bytes:
        """Encrypt data that the caller writes to the socket itself, before any use of `send`."""
        self._session.write(data)
        return self._outgoing.read()

    def recv(self, size: int) -> bytes:
        """All that can be decrypted, which may be a record more than `size`, or b"" at the end."""
        for _ in range(_MAX_READS):
            if self._error:
                raise self._error
            if self._has_ended or not (received := self._sock.recv(size)):
                return b""
            self._incoming.write(received)
            if data := self._decrypt():
                return data
        raise BlockingIOError

    def send(self, data: bytes) -> int:
        """Encrypt at most one record of `data`, and return its size. Call `flush` at the end."""
        self.flush()
        try:
            taken = self._session.write(data[:_RECORD_DATA])
        except ssl.SSLError as error:
            raise self._error or _in_plain_words(error) from None
        self._collect_outgoing()
        self._records.append((self._encrypted_bytes, taken))
        return taken

    def flush(self) -> None:
        """Give the kernel all that has been encrypted, or raise BlockingIOError."""
        while self._unsent:
            del self._unsent[: self._sock.send(self._unsent)]

    def unacknowledged_bytes(self) -> int:
        """How much of the data that `send` has taken is yet to be acknowledged."""
        waiting = len(self._unsent) + tcp.unacknowledged_bytes(self._sock)
        while self._records and self._records[0][0] <= self._encrypted_bytes - waiting:
            self._records.popleft()
        return sum(size for _, size in self._records)

    def close(self) -> None:
        """Tell the peer that this is the end, if that takes no waiting, and close the socket."""
        with suppress(OSError):
            self._session.unwrap()
        with suppress(OSError):
            self._collect_outgoing()
            self.flush()
        self._sock.close()

    async def _advance_handshake(self) -> bool:
        """Send what is due, and tell whether the handshake is complete."""
        try:
            self._session.do_handshake()
            is_complete = True
        except ssl.SSLWantReadError:
            is_complete = False
        except ssl.SSLError as error:
            with suppress(OSError):  # The alert lets the server's log say why we left.
                self._sock.send(self._outgoing.read())
            if isinstance(error, ssl.SSLCertVerificationError):
                raise
            if error.reason in _NOT_TLS:
                raise ConnectionError("it does not speak TLS on this port") from None
            raise _in_plain_words(error) from None
        if due := self._outgoing.read():
            await asyncio.get_running_loop().sock_sendall(self._sock, due)
        return is_complete

    async def _read_exactly(self, size: int) -> bytes:
        await asyncio.sleep(0)  # `sock_recv` never yields while there is something to read.
        data = b""
        while len(data) < size:
            more = await asyncio.get_running_loop().sock_recv(self._sock, size - len(data))
            if not more:
                raise ConnectionError(f"{tcp.CLOSED} during the TLS handshake")
            data += more
        return data

    def _decrypt(self) -> bytes:
        pieces = []
        try:
            while piece := self._session.read(_RECORD_DATA):
                pieces.append(piece)
            self._end(None)
        except ssl.SSLWantReadError:
            self._answer()
        except ssl.SSLError as error:
            self._end(_in_plain_words(error))
        return b"".join(pieces)

    def _end(self, error: OSError | None) -> None:
        """Note that the stream has ended. `recv` reports that after any earlier data."""
        self._has_ended, self._error = True, error
        with suppress(OSError):  # This makes the socket readable, even if the peer keeps it open.
            self._sock.shutdown(socket.SHUT_RD)

    def _answer(self) -> None:
        """Send what TLS itself replies to something that was read, such as a refusal."""
        if self._outgoing.pending:
            self._collect_outgoing()
            with suppress(OSError):
                self.flush()
            if len(self._unsent) > _MAX_UNSENT:
                self._end(ConnectionError("it does not read our answers"))

    def _collect_outgoing(self) -> None:
        self._encrypted_bytes += self._outgoing.pending
        self._unsent += self._outgoing.read()
