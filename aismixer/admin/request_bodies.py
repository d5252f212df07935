"""Reads the forms that are posted, within limits.

A small form is read whole. One whose file is too large to hold in memory is streamed, and its token
must come before the file.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from aismixer.actions.protocol import MAX_BUNDLE
from aismixer.admin.connection import Connection

MAX_FORM = 4 << 20
MAX_ANONYMOUS_FORM = 8 << 10
PIECE = 2 << 20
_ROOM_FOR_FIELDS = 8 << 10


async def read_form(request: web.Request, limit: int) -> tuple[dict[str, str], bytes]:
    """A POST's fields, and the file that came with it."""
    if request.method != "POST":
        return {}, b""
    _refuse_if_over(limit, request)
    fields, upload = {}, b""
    with _refusing_bad_forms():
        for name, value in (await request.post()).items():
            if isinstance(value, web.FileField):
                with value.file as file:
                    upload = file.read()
            elif isinstance(value, str):
                fields[name] = value
    return fields, upload


async def open_upload(request: web.Request) -> tuple[dict[str, str], AsyncIterator[bytes]]:
    """Return the form's token, and an iterator that reads its file piece by piece."""
    _refuse_if_over(MAX_BUNDLE + _ROOM_FOR_FIELDS, request)
    with _refusing_bad_forms():
        parts = await request.multipart()
        first = await parts.next()
        if not isinstance(first, BodyPartReader) or first.name != "token":
            raise ValueError("the token is not first")
        token = b""
        while not first.at_eof() and len(token) < _ROOM_FOR_FIELDS:
            token += await first.read_chunk()
        file = await parts.next()
        if not isinstance(file, BodyPartReader):
            raise ValueError("no file follows the token")
        return {"token": token.decode()}, _pieces_of(file, request)


async def _pieces_of(file: BodyPartReader, request: web.Request) -> AsyncIterator[bytes]:
    while not file.at_eof():
        piece = bytearray()
        with _refusing_bad_forms():
            while len(piece) < PIECE and not file.at_eof():
                piece += await file.read_chunk(1 << 18)
        if isinstance(request.protocol, Connection):
            request.protocol.renew_deadline()  # A slow link may take hours, so long as it moves.
        if piece:
            yield bytes(piece)


@contextmanager
def _refusing_bad_forms() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, AssertionError, RuntimeError, HttpProcessingError):
        raise web.HTTPBadRequest(text="That form cannot be read.") from None


def _refuse_if_over(limit: int, request: web.Request) -> None:
    if request.content_length is None or request.content_length > limit:
        words = "That is too large for this page. Nothing has changed."
        raise web.HTTPRequestEntityTooLarge(limit, request.content_length or 0, text=words)
