"""Serves the control socket. No client, however slow, silent or wordy, can hold up the relay."""

import asyncio
import logging
import os
import socket
from contextlib import suppress

from aismixer.control import protocol
from aismixer.control.methods import perform
from aismixer.control.protocol import Refusal, Request
from aismixer.net.accept import accept_forever
from aismixer.net.callbacks import Callbacks
from aismixer.net.clients import ClientTable
from aismixer.net.sockets import describe
from aismixer.operations import Operations, SentLine

log = logging.getLogger(__name__)
MAX_CLIENTS = 32
"""Beyond this, the client that has been silent longest is closed, so no one is locked out."""
WRITE_TIMEOUT = 10.0
TAIL_BUFFER = 64 << 10


class ControlServer:
    """Answers the clients of one listening Unix socket, each in a task of its own."""

    def __init__(self, mixer: Operations, listener: socket.socket, max_request: int) -> None:
        self._mixer, self._listener, self._max_request = mixer, listener, max_request
        self._clients = ClientTable[asyncio.Task[None]](asyncio.Task.cancel, limit=MAX_CLIENTS)
        self._tasks = asyncio.TaskGroup()
        # This is closed when the process runs out of descriptors, so a client can still connect.
        self._spare: int | None = None

    async def run(self) -> None:
        callbacks = Callbacks()
        self._keep_spare()
        try:
            async with self._tasks:
                await accept_forever(self._listener, self._admit, self._accept_failed, callbacks)
        finally:
            callbacks.forget(self._listener.fileno())
            self._release_spare()

    def _admit(self, sock: socket.socket, _: object) -> None:
        self._clients.make_room()
        task = self._tasks.create_task(self._serve(sock))
        task.add_done_callback(lambda _: self._dismiss(task, sock))
        self._clients.add(task)

    def _dismiss(self, task: asyncio.Task[None], sock: socket.socket) -> None:
        self._clients.remove(task)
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
                await self._answer_requests(reader, writer)
        finally:
            writer.transport.abort()

    async def _answer_requests(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        while True:
            try:
                data = await reader.readline()
            except ValueError:
                message = f"a request takes at most {self._max_request} bytes"
                await _write(writer, Refusal("frame_too_large", message).encode())
                await _discard_rest(reader, writer)
                return
            if not data:
                return
            if task := asyncio.current_task():
                self._clients.touch(task)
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

        def show(sent: SentLine) -> None:
            nonlocal dropped
            if writer.is_closing() or writer.transport.get_write_buffer_size() > TAIL_BUFFER:
                dropped += 1
            else:
                writer.write(
                    protocol.line(request.request_id, event={**vars(sent), "dropped": dropped})
                )

        writer.write(protocol.line(request.request_id, ok=True, result={}))
        with self._mixer.tail(show):
            while await reader.read(4096):
                await asyncio.sleep(0.1)


async def _write(writer: asyncio.StreamWriter, data: bytes) -> None:
    writer.write(data)
    async with asyncio.timeout(WRITE_TIMEOUT):
        await writer.drain()


async def _discard_rest(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """A client that is cut off while it still writes would never read our refusal."""
    writer.write_eof()
    async with asyncio.timeout(1):
        while await reader.read(1 << 16):
            await asyncio.sleep(0)
