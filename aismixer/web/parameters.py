"""Reads the numbers in a request's query. Each function raises RequestError."""

import re

from aiohttp import web

from aismixer.web.answers import RequestError

_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]{1,20})?")
_MMSI = re.compile(r"[0-9]{1,10}")


def number_in(request: web.Request, name: str, highest: int) -> float:
    typed = request.query.get(name, "")
    if not _NUMBER.fullmatch(typed) or float(typed) > highest:
        raise RequestError(400, f"'{name}' must be a number from 0 to {highest}")
    return float(typed)


def mmsi_in(request: web.Request) -> int:
    typed = request.query.get("mmsi", "")
    if not _MMSI.fullmatch(typed):
        raise RequestError(400, "'mmsi' must be a vessel's number, of up to nine digits")
    return int(typed)


def optional_mmsi(request: web.Request) -> int | None:
    return mmsi_in(request) if "mmsi" in request.query else None
