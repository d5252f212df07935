"""Reads join.txt, and keeps its code on the data partition until the hub has answered."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from aismixer.appliance import text
from aismixer.config.endpoints import host_and_port
from aismixer.config.faults import ConfigError, Fault, Place
from aismixer.joining.code import PREFIX, BadCode, JoinCode
from aismixer.jsonform import from_json
from aismixer.system.files import write_atomically

FACT = "Join code"
"""The name of the line in report.txt that gives `CardJoin.status`."""
_FILE = "join.json"
_START = re.compile(r"(?i)(?<![a-z0-9-])AIS[1-9]")
_MAX_STARTS, _MAX_WORDS = 10, 100


@dataclass(frozen=True, repr=False)
class CardJoin:
    """What became of the card's last code.

    `code` is kept only while it is still to be tried. `uplink` is the forwarder that it led to.
    """

    status: str
    code: str | None = None
    uplink: dict[str, str] | None = None

    @classmethod
    def waiting(cls, code: JoinCode) -> Self:
        hub = host_and_port(code.host, code.port)
        return cls(f"WAITING to reach the hub at {hub}.", code.as_text())

    @classmethod
    def load(cls, settings_dir: Path) -> Self | None:
        path = settings_dir / _FILE
        return from_json(cls, json.loads(path.read_bytes())) if path.exists() else None

    def save(self, settings_dir: Path) -> None:
        write_atomically(settings_dir / _FILE, json.dumps(asdict(self)).encode(), 0o600)


def read(data: bytes, name: str) -> JoinCode:
    """Find the one code in a file. Raises ConfigError, whose message never quotes the file.

    The code may be broken over lines, and may have the rest of a message or a command around it.
    """
    lines = text.content_lines(data, name)
    words = [(place, word) for place, line in lines for word in line.split()]
    starts = ((at, found) for at, (_, word) in enumerate(words) if (found := _START.search(word)))
    codes, faults = set(), []
    for at, found in islice(starts, _MAX_STARTS):
        (place, first), *rest = words[at : at + _MAX_WORDS]
        try:
            codes.add(_code_in([first[found.start() :], *(word for _, word in rest)]))
        except BadCode as error:
            faults.append(Fault(place, str(error)))
    if len(codes) == 1:
        return codes.pop()
    if codes:
        raise ConfigError(Fault(Place(name), "it has more than one code; keep one"))
    none = Fault(Place(name), f"it has no join code, which starts with {PREFIX}; copy all of it")
    raise ConfigError(faults[0] if faults else none)


def _code_in(words: list[str]) -> JoinCode:
    """Only the code's checksum can tell at which word it ends."""
    for end in range(1, len(words)):
        with suppress(BadCode):
            return JoinCode.parse("".join(words[:end]))
    return JoinCode.parse("".join(words))
