"""Stands in for a service such as ntfy, and receives the alerts that Apprise posts as JSON."""

import asyncio
import json
import re
import socket
from collections.abc import AsyncIterator
from contextlib import closing

_PATIENCE = 10.0
_LONGEST = 64 << 10


async def alerts(listener: socket.socket) -> AsyncIterator[tuple[str, str]]:
    """The title and the body of each. Whatever else comes to the port is passed over."""
    while True:
        sock, _ = await asyncio.get_running_loop().sock_accept(listener)
        try:
            posted = json.loads(await asyncio.wait_for(_body_of_request(sock), _PATIENCE))
            alert = str(posted["title"]), str(posted["message"])
        except (OSError, EOFError, ValueError, LookupError, TypeError, asyncio.LimitOverrunError):
            continue
        yield alert


async def _body_of_request(sock: socket.socket) -> bytes:
    reader, writer = await asyncio.open_connection(sock=sock, limit=_LONGEST)
    with closing(writer):
        length = re.search(rb"(?i)\ncontent-length: *(\d+)", await reader.readuntil(b"\r\n\r\n"))
        body = await reader.readexactly(min(int(length[1]), _LONGEST) if length else 0)
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
        return body
