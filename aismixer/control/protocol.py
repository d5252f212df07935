"""Requests and responses. Whatever is wrong with a line, reading it raises only `Refusal`."""

import json
from typing import Any, NamedTuple

from aismixer.jsonform import to_json

VERSION = 1
MAX_REQUEST_ID = 256
Json = dict[str, Any]

# The required and the optional parameters of each method.
_METHODS: dict[str, tuple[set[str], set[str]]] = {
    "routing.status": (set(), set()),
    "routing.replace": ({"routing"}, {"expected_generation"}),
    "routing.disable": (set(), {"expected_generation"}),
    "mixer.stats": (set(), set()),
    "mixer.reload": (set(), set()),
    "mixer.history": (set(), {"name"}),
    "mixer.tail": (set(), set()),
    "cluster.forget": ({"name"}, set()),
}


class Request(NamedTuple):
    """A request whose method is known, and whose parameters have the right names and types."""

    request_id: str
    method: str
    params: Json

    def encode(self) -> bytes:
        params = {"params": self.params} if self.params else {}
        return line(self.request_id, method=self.method, **params)


class Refusal(Exception):
    """A request that cannot be carried out, and the error response that says why."""

    def __init__(
        self, code: str, message: str, request_id: str | None = None, **details: int
    ) -> None:
        self.request_id = request_id
        self.error = {"code": code, "message": message, **details}

    def encode(self) -> bytes:
        return line(self.request_id, ok=False, error=self.error)


def line(request_id: str | None, **fields: object) -> bytes:
    """One line of the protocol, in either direction."""
    message = {"version": VERSION, "request_id": request_id, **fields}
    return to_json(message) + b"\n"


def parse_request(data: bytes) -> Request:
    try:
        message = json.loads(data.decode())
    except (ValueError, RecursionError):
        raise Refusal("malformed_json", "the line is not JSON in UTF-8") from None
    if not isinstance(message, dict):
        raise Refusal("invalid_request", "a request is a JSON object")
    request_id = message.get("request_id")
    if not isinstance(request_id, str) or not 0 < len(request_id) <= MAX_REQUEST_ID:
        raise Refusal("invalid_request", f"request_id must be 1 to {MAX_REQUEST_ID} characters")

    version, method, params = message.get("version"), message.get("method"), message.get("params")
    if type(version) is not int:
        raise Refusal("invalid_request", "version must be an integer", request_id)
    if version != VERSION:
        raise Refusal("unsupported_version", f"only version {VERSION} is spoken", request_id)
    if message.keys() - {"version", "request_id", "method", "params"}:
        raise Refusal("invalid_request", "only version, request_id, method, params", request_id)
    if not isinstance(method, str) or not method:
        raise Refusal("invalid_request", "method must be a name", request_id)
    if method not in _METHODS:
        raise Refusal("unknown_method", f"the methods are {', '.join(_METHODS)}", request_id)
    if fault := _fault_in(params := {} if params is None else params, *_METHODS[method]):
        raise Refusal("invalid_request", f"{method} {fault}", request_id)
    return Request(request_id, method, params)


def _fault_in(params: object, required: set[str], optional: set[str]) -> str | None:
    if not isinstance(params, dict):
        return "takes an object as params"
    if not required <= params.keys() <= required | optional:
        return (
            f"takes {' and '.join([*required, *(f'maybe {o}' for o in optional)]) or 'no params'}"
        )
    generation = params.get("expected_generation")
    if generation is not None and (type(generation) is not int or generation < 0):
        return "takes a whole number as expected_generation"
    name = params.get("name", "")
    if not isinstance(name, str) or not name.isprintable():
        return "takes printable text as name"
    if not isinstance(params.get("routing", {}), dict):
        return "takes an object as routing"
    return None
