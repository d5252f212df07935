"""Stands between a station and the hub, and fails now and then, as a mobile link does."""

import asyncio
import socket
from contextlib import closing, suppress

UP_FOR, DOWN_FOR = 30.0, 40.0


class MobileLink:
    """The station dials `port`, on loopback."""

    def __init__(self, listener: socket.socket, hub: tuple[str, int]) -> None:
        self.port: int = listener.getsockname()[1]
        self._listener, self._hub = listener, hub
        self._is_up = True
        self._carrying = asyncio.TaskGroup()
        self._writers: list[asyncio.StreamWriter] = []

    async def run(self) -> None:
        async with self._carrying:
            with closing(await asyncio.start_server(self._admit, sock=self._listener)):
                try:
                    while True:
                        await asyncio.sleep(UP_FOR)
                        self._cut()
                        await asyncio.sleep(DOWN_FOR)
                        self._is_up = True
                        await asyncio.sleep(2 * UP_FOR)
                finally:
                    self._cut()

    def _cut(self) -> None:
        self._is_up = False
        while self._writers:
            self._writers.pop().transport.abort()

    def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._is_up:
            self._writers.append(writer)
            self._carrying.create_task(self._carry(reader, writer))
        else:
            writer.transport.abort()

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError):
            hub_reader, hub_writer = await asyncio.open_connection(*self._hub)
            self._writers.append(hub_writer)
            await asyncio.gather(_copy(reader, hub_writer), _copy(hub_reader, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
