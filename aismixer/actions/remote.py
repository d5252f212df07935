"""Asks for the actions over a Unix socket, and answers such requests.

An installed set-up page has no privileges, so a small process that runs as root acts for it. A
request is one line of JSON that names a method of `Actions`, and its arguments are checked against
that method's types.
"""

import json
import logging
import socket
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast, get_type_hints

from aismixer.actions.protocol import ActionFailed, Actions, ChangedMeanwhile, Problem, Rejected
from aismixer.actions.request_line import read_request
from aismixer.clock import Clock
from aismixer.doctor.finding import Finding, Level
from aismixer.jsonform import from_json, to_json
from aismixer.net.sockets import describe
from aismixer.system.clock import SYSTEM_CLOCK

log = logging.getLogger(__name__)
SOCKET = Path("/run/aismixer-actions.sock")
MAX_REQUEST = 8 << 20
MAX_ANSWER = 64 << 20
ANSWER_TIME = 180.0
_METHODS = [name for name in vars(Actions) if not name.startswith("_")]


class _Remote:
    def __init__(self, path: Path) -> None:
        self._path = path

    def __getattr__(self, method: str) -> Any:
        if method not in _METHODS:
            raise AttributeError(method)
        return lambda *arguments: self._ask(method, arguments)

    def _ask(self, method: str, arguments: tuple[object, ...]) -> object:
        request = to_json({"method": method, "arguments": list(map(_packed, arguments))})
        if len(request) > MAX_REQUEST:
            raise Rejected([Problem("", None, "that is too large")])
        try:
            with socket.socket(socket.AF_UNIX) as sock, sock.makefile("rb") as lines:
                sock.settimeout(ANSWER_TIME)
                sock.connect(str(self._path))
                sock.sendall(request + b"\n")
                answer = json.loads(lines.readline(MAX_ANSWER))
        except (OSError, ValueError) as error:
            why = describe(error) if isinstance(error, OSError) else "it has stopped"
            raise ActionFailed(f"aismixer-actions.service does not answer: {why}") from None
        if "problems" in answer:
            raise Rejected(from_json(list[Problem], answer["problems"]))
        if "error" in answer:
            raise (ChangedMeanwhile if answer["is_stale"] else ActionFailed)(answer["error"])
        return _result(get_type_hints(getattr(Actions, method))["return"], answer["result"])


def remote_actions(path: Path = SOCKET) -> Actions:
    return cast(Actions, _Remote(path))


def answer_one(client: socket.socket, actions: Actions, clock: Clock = SYSTEM_CLOCK) -> None:
    """Read one request from a client, carry it out, and answer it."""
    with suppress(OSError, ValueError):
        line = read_request(client, MAX_REQUEST, clock)
        client.sendall(to_json(_answer_to(line, actions)) + b"\n")


def _answer_to(line: bytes, actions: Actions) -> dict[str, object]:
    try:
        method, arguments = _request_in(line)
        return {"result": _packed(getattr(actions, method)(*arguments))}
    except Rejected as refusal:
        return {"problems": refusal.problems}
    except ActionFailed as error:
        return {"error": str(error), "is_stale": isinstance(error, ChangedMeanwhile)}
    except Exception:
        log.exception("an action has met a bug")
        return {"error": "that failed; see journalctl -u aismixer-actions", "is_stale": False}


def _request_in(line: bytes) -> tuple[str, list[object]]:
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        request = json.loads(line)
        method, given = request["method"], request["arguments"]
        if method in _METHODS and isinstance(given, list) and len(request) == 2:
            *kinds, _ = get_type_hints(getattr(Actions, method)).values()
            return method, [_argument(*each) for each in zip(kinds, given, strict=True)]
    raise ActionFailed("that is not a request for an action")


def _argument(kind: object, given: Any) -> object:
    if kind is bytes:
        return b64decode(given, validate=True)
    is_texts = isinstance(given, dict) and all(isinstance(text, str) for text in given.values())
    if type(given) is kind or (kind == Mapping[str, str] and is_texts):
        return given
    raise TypeError("an argument is of the wrong type")


def _packed(value: object) -> object:
    if isinstance(value, bytes):
        return b64encode(value).decode()
    return dict(value) if isinstance(value, Mapping) else value


def _result(kind: Any, given: Any) -> object:
    if kind == list[Finding]:
        return [Finding(Level(level), text, fix) for level, text, fix in given]
    return b64decode(given) if kind is bytes else from_json(kind, given)
