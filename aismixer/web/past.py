"""The routes that read the archive: past tracks, and downloads."""

import asyncio
from contextlib import aclosing
from datetime import UTC, datetime

from aiohttp import web

from aismixer.net.threads import in_thread
from aismixer.operations import ArchiveQuery, Operations, QueryFailed
from aismixer.web.answers import Answer, RequestError
from aismixer.web.parameters import number_in, optional_mmsi

LONGEST_RANGE = 7 * 86_400
_LAST_TIME = 10**11
_STALLED_AFTER = 30.0
_CONTENT_TYPES = {
    "nmea": "text/plain",
    "json": "application/x-ndjson",
    "csv": "text/csv",
    "geojson": "application/geo+json",
}


async def tracks(mixer: Operations, request: web.Request) -> web.Response:
    try:
        async with aclosing(mixer.query_archive(_query_in(request, None))) as chunks:
            answer = Answer(b"".join([chunk async for chunk in chunks]))
    except QueryFailed as error:
        raise _refusal(error) from None
    await in_thread(lambda: answer.gzipped)
    return answer.to(request)


async def download(mixer: Operations, request: web.Request) -> web.StreamResponse:
    form = request.query.get("format", "nmea")
    if form not in _CONTENT_TYPES:
        raise RequestError(400, f"format must be one of {', '.join(_CONTENT_TYPES)}")
    query = _query_in(request, form)
    began = datetime.fromtimestamp(query.start, UTC)
    response = web.StreamResponse(
        headers={
            "Content-Type": f"{_CONTENT_TYPES[form]}; charset=utf-8",
            "Content-Disposition": f'attachment; filename="ais-{began:%Y%m%dT%H%M%SZ}.{form}"',
        }
    )
    try:
        async with aclosing(mixer.query_archive(query)) as chunks:
            async for chunk in chunks:
                async with asyncio.timeout(_STALLED_AFTER):
                    await response.prepare(request)
                    await response.write(chunk)
    except (QueryFailed, OSError) as error:
        if isinstance(error, QueryFailed) and not response.prepared:
            raise _refusal(error) from None
        if request.transport:  # A clean close would make the cut-off file look complete.
            request.transport.abort()
    return response


def _query_in(request: web.Request, form: str | None) -> ArchiveQuery:
    start, end = (number_in(request, name, _LAST_TIME) for name in ("from", "to"))
    if not 0 < end - start <= LONGEST_RANGE:
        raise RequestError(400, "'to' must be after 'from', by at most seven days")
    return ArchiveQuery(start, end, optional_mmsi(request), form)


def _refusal(error: QueryFailed) -> RequestError:
    return RequestError(429 if error.is_busy else 503, str(error))
