"""Redirects plain HTTP to HTTPS, since a browser that is given no scheme tries http:// first."""

import asyncio
import re
import socket

from aismixer.admin.guards import is_our_name

_TLS_HANDSHAKE = b"\x16"
_HOST = re.compile(rb"\r\nhost: *([\w.:\[\]-]{1,260})\r\n", re.IGNORECASE)
_WORDS = "This page needs https:// before its address.\n"


async def speaks_tls(sock: socket.socket) -> bool:
    """Waits for the client's first byte, and leaves it unread."""
    loop, has_spoken = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sock, has_spoken.set)
    try:
        await has_spoken.wait()
    finally:
        loop.remove_reader(sock)
    return sock.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE


async def redirect_to_https(sock: socket.socket, host_names: tuple[str, ...]) -> None:
    loop = asyncio.get_running_loop()
    host = _HOST.search(await loop.sock_recv(sock, 8192))
    status = "400 Bad Request"
    if host and is_our_name(host[1].decode(), host_names):
        status = f"303 See Other\r\nLocation: https://{host[1].decode()}/"
    head = f"Content-Type: text/plain\r\nContent-Length: {len(_WORDS)}\r\nConnection: close"
    await loop.sock_sendall(sock, f"HTTP/1.1 {status}\r\n{head}\r\n\r\n{_WORDS}".encode())
