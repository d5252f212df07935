"""A stub name server."""

import socket
import struct

from tools.drill.background import in_background

_HEADER = struct.Struct("!2sHHHHH")
_ANSWER, _NO_SUCH_NAME = 0x8580, 0x8583
_TYPE_A = b"\0\1"


class NameServer:
    def __init__(self, records: dict[str, str]) -> None:
        self.records = records
        self._sock = socket.socket(type=socket.SOCK_DGRAM)
        self._sock.bind(("", 53))
        in_background(self._serve)

    def _serve(self) -> None:
        while True:
            query, asker = self._sock.recvfrom(512)
            self._sock.sendto(self._answer(query), asker)

    def _answer(self, query: bytes) -> bytes:
        labels, at = [], _HEADER.size
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode())
            at += 1 + size
        ip, record = self.records.get(".".join(labels)), b""
        if ip and query[at + 1 : at + 3] == _TYPE_A:
            record = struct.pack("!HHHIH", 0xC000 | _HEADER.size, 1, 1, 0, 4) + socket.inet_aton(ip)
        header = _HEADER.pack(query[:2], _ANSWER if ip else _NO_SUCH_NAME, 1, bool(record), 0, 0)
        return header + query[_HEADER.size : at + 5] + record
