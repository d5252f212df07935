"""Serves the control socket. No client, however slow, silent or wordy, can hold up the relay."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from aismixer.control import protocol, socket_file
from aismixer.control.methods import perform
from aismixer.control.protocol import Refusal, Request
from aismixer.core import IngressFrame, ProcessorOutput
from aismixer.net.accept import accept_forever
from aismixer.net.sockets import describe
from aismixer.net.watch import Watch
from aismixer.runtime.mixer import Mixer

log = logging.getLogger(__name__)
MAX_CLIENTS = 32
"""One more closes the client that has been silent longest, so that no one can be locked out."""
WRITE_TIMEOUT = 10.0
TAIL_BUFFER = 64 << 10


@asynccontextmanager
async def control_socket(mixer: Mixer) -> AsyncIterator[None]:
    settings = mixer.setup.config.control.unix
    if not settings.enabled:
        yield
        return
    with socket_file.listening(settings) as listener:
        server = _Server(mixer, listener, settings.max_request_bytes)
        task = mixer.supervisor.start("control socket", server.run)
        try:
            yield
        finally:
            mixer.supervisor.retire(task)
            await asyncio.wait([task])


class _Server:
    def __init__(self, mixer: Mixer, listener: socket.socket, max_request: int) -> None:
        self._mixer, self._listener, self._max_request = mixer, listener, max_request
        self._clients: dict[socket.socket, asyncio.Task[None]] = {}
        self._tasks = asyncio.TaskGroup()
        # A descriptor to give up when there are none left, so that this too can be asked about.
        self._spare: int | None = None

    async def run(self) -> None:
        watch = Watch()
        self._keep_spare()
        try:
            async with self._tasks:
                await accept_forever(self._listener, self._admit, self._accept_failed, watch)
        finally:
            watch.forget(self._listener.fileno())
            self._release_spare()

    def _admit(self, sock: socket.socket, _: object) -> None:
        if len(self._clients) >= MAX_CLIENTS:
            self._clients.pop(next(iter(self._clients))).cancel()
        task = self._clients[sock] = self._tasks.create_task(self._serve(sock))
        task.add_done_callback(lambda _: self._dismiss(sock))

    def _dismiss(self, sock: socket.socket) -> None:
        self._clients.pop(sock, None)
        sock.close()
        self._keep_spare()

    def _accept_failed(self, error: OSError) -> None:
        log.warning("the control socket cannot accept a client: %s", describe(error))
        self._release_spare()

    def _keep_spare(self) -> None:
        with suppress(OSError):
            if self._spare is None:
                self._spare = os.open(os.devnull, os.O_RDONLY)

    def _release_spare(self) -> None:
        if self._spare is not None:
            os.close(self._spare)
            self._spare = None

    async def _serve(self, sock: socket.socket) -> None:
        reader, writer = await asyncio.open_unix_connection(sock=sock, limit=self._max_request)
        writer.transport.set_write_buffer_limits(0)
        try:
            with suppress(OSError):  # TimeoutError is one too.
                await self._converse(sock, reader, writer)
        finally:
            writer.transport.abort()

    async def _converse(
        self, sock: socket.socket, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        while True:
            try:
                data = await reader.readline()
            except ValueError:
                message = f"a request takes at most {self._max_request} bytes"
                await _write(writer, Refusal("frame_too_large", message).encode())
                await _let_finish(reader, writer)
                return
            if not data:
                return
            self._clients[sock] = self._clients.pop(sock)
            try:
                request = protocol.parse_request(data)
                if request.method == "mixer.tail":
                    await self._tail(request, reader, writer)
                    return
                response = await self._answer(request)
            except Refusal as refusal:
                response = refusal.encode()
            await _write(writer, response)
            await asyncio.sleep(0)  # Requests that are already buffered would never yield.

    async def _answer(self, request: Request) -> bytes:
        try:
            return protocol.line(
                request.request_id, ok=True, result=await perform(self._mixer, request)
            )
        except Refusal:
            raise
        except Exception:
            log.exception("the request %s failed", request.method)
            raise Refusal("internal_error", "see the mixer's log", request.request_id) from None

    async def _tail(
        self, request: Request, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        dropped = 0

        def tap(frame: IngressFrame, outputs: Sequence[ProcessorOutput]) -> None:
            nonlocal dropped
            for message, targets in outputs:
                if writer.is_closing() or writer.transport.get_write_buffer_size() > TAIL_BUFFER:
                    dropped += 1
                    continue
                event = {
                    "source": frame.source_id,
                    "targets": self._mixer.target_names(targets),
                    "line": message.decode().rstrip(),
                    "dropped": dropped,
                }
                writer.write(protocol.line(request.request_id, event=event))

        writer.write(protocol.line(request.request_id, ok=True, result={}))
        self._mixer.pipeline.taps.append(tap)
        try:
            while await reader.read(4096):
                await asyncio.sleep(0.1)
        finally:
            self._mixer.pipeline.taps.remove(tap)


async def _write(writer: asyncio.StreamWriter, data: bytes) -> None:
    writer.write(data)
    async with asyncio.timeout(WRITE_TIMEOUT):
        await writer.drain()


async def _let_finish(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """A client that is cut off while it still writes would never read our refusal."""
    writer.write_eof()
    async with asyncio.timeout(1):
        while await reader.read(1 << 16):
            await asyncio.sleep(0)
