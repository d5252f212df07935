"""Asks a running mixer."""

import json
import socket
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from aismixer.control.protocol import VERSION, Json, Request
from aismixer.jsonform import from_json

TIMEOUT = 30.0
MAX_RESPONSE = 64 << 20
T = TypeVar("T")


class Unreachable(Exception):
    """The mixer gave no usable answer."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}; {fix}")
        self.problem, self.fix = problem, fix


def responses_to(
    path: Path, request: Request, timeout: float = TIMEOUT
) -> Generator[Json, None, None]:
    """The response, and then any events, until the mixer hangs up. Raises Unreachable."""
    status = "see `systemctl status aismixer`"
    try:
        with socket.socket(socket.AF_UNIX) as sock, sock.makefile("rb") as lines:
            sock.settimeout(timeout)
            sock.connect(str(path))
            sock.sendall(request.encode())
            while data := lines.readline(MAX_RESPONSE):
                sock.settimeout(None)
                yield _response(data)
    except PermissionError:
        fix = "use sudo, or join the socket's group"
        raise Unreachable(f"no permission to use {path}", fix) from None
    except (FileNotFoundError, ConnectionRefusedError):
        fix = f"{status}, and that control.unix.enabled is true"
        raise Unreachable(f"no mixer listens at {path}", fix) from None
    except (OSError, ValueError) as error:
        raise Unreachable(f"the mixer at {path} does not answer ({error})", status) from None
    raise Unreachable(f"the mixer at {path} has closed the connection", status)


def _response(data: bytes) -> Json:
    response = json.loads(data)
    if not isinstance(response, dict) or response.get("version") != VERSION:
        raise ValueError("something else is speaking there")
    return response


def ask(path: Path, request: Request, timeout: float = TIMEOUT) -> Json:
    with closing(responses_to(path, request, timeout)) as responses:
        return next(responses)


def result_as(kind: type[T], response: Json) -> T:
    """A response's result, as the dataclass that it stands for. Raises Unreachable."""
    try:
        return from_json(kind, response["result"])
    except (KeyError, TypeError, ValueError):
        problem = "the running mixer is another version than this command"
        raise Unreachable(problem, "sudo systemctl restart aismixer") from None
