"""Write what the archive holds to standard output, in order of time.

A time is ISO 8601, such as 2026-03-01T14:00, or an age, such as 2h. With no zone, it is UTC.
"""

import argparse
import os
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

from aismixer.captures.writers import WRITERS
from aismixer.cli.common import EXIT_FAILURE, EXIT_USAGE, CommandError, print_error
from aismixer.cli.output import require_output, write_output
from aismixer.config import DEFAULT_PATH, values
from aismixer.config.document import from_text, read_file
from aismixer.config.faults import ConfigError
from aismixer.config.one_key import configured_path
from aismixer.config.storage import default_state_dir
from aismixer.core.encoder import DEFAULT_FORM
from aismixer.core.engine import Sender
from aismixer.net.sockets import describe
from aismixer.storage import archive_file
from aismixer.storage.archive_reader import ArchiveReader, Query
from aismixer.storage.merging import merged
from aismixer.storage.messages import RecordedMessages
from aismixer.system.clock import SYSTEM_CLOCK
from aismixer.system.files import sudo_hint
from aismixer.text import counted, printable

_LONGEST_AGE = 36_500 * 86_400
_MOST_SOURCES_NAMED = 20
# `fromisoformat` alone would read 14.30 as 14:00:00.3, and a date's zone as its time of day.
_MOMENT = re.compile(
    r"""
    \d{4}-?\d\d-?\d\d
    ( [T_ ] \d\d (:?\d\d (:?\d\d ([.,]\d+)?)?)? \ ? (Z | [+-]\d\d (:?\d\d)?)? )?
    """,
    re.VERBOSE,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--from", dest="start", type=_time, metavar="TIME", help="(the oldest reception)")
    add("--to", dest="end", type=_time, metavar="TIME", help="up to, but not at, this time")
    add("--mmsi", type=_mmsis, action="extend", metavar="N", help="these vessels: N[,N...]")
    add("--source", action="append", metavar="NAME", help="such as udp:roof, pier_4 or 'udpsec:*'")
    add("--format", type=str.lower, choices=WRITERS, default="nmea", help="(%(default)s)")
    add("--all-copies", action="store_true", help="every reception, and not each message once")
    add(
        "--state-dir",
        type=Path,
        nargs="+",
        action="extend",
        metavar="DIR",
        help="a copied folder, or several hubs' to merge (the config's state_dir)",
    )


def run(args: argparse.Namespace) -> int:
    sources = _Sources(args.source or [])
    query = Query(
        Query.start if args.start is None else args.start,
        Query.end if args.end is None else args.end,
        frozenset(args.mmsi or ()),
        sources.has if args.source else None,
    )
    if query.start >= query.end:
        raise CommandError("--from must be earlier than --to, as in --from 4h --to 2h", EXIT_USAGE)
    require_output()
    readers = [_open(each, query) for each in args.state_dir or [_state_dir_of(args.config)]]
    messages = RecordedMessages(merged(readers), all_copies=args.all_copies)
    write_output(WRITERS[args.format](messages, DEFAULT_FORM))

    problems = {path: each for reader in readers for path, each in reader.problems.items()}
    if not messages.given and not problems:
        _note(f"nothing in the archive matches{sources.hint()}")
    if messages.uncertain:
        count = counted(messages.uncertain, "message")
        _note(f"the clock was not known to be right for {count}, whose times may be wrong")
    for path, problem in problems.items():
        print_error(problem + ("; use sudo" if _is_forbidden(path) else ""))
    return EXIT_FAILURE if problems else 0


class _Sources:
    """The sources that were asked for. It remembers a few others, in case a name was mistyped."""

    def __init__(self, names: list[str]) -> None:
        # A comma separates names, but may also be part of one.
        names = [each.strip() for name in names for each in (name, *name.split(","))]
        self._names = {name.replace("uplink:", "udpsec:", 1) for name in names}
        self._others: set[str] = set()

    def has(self, sender: Sender) -> bool:
        kind, _, name = sender.source.partition(":")
        if not self._names.isdisjoint((sender.source, name, sender.origin, f"{kind}:*", "*")):
            return True
        if len(self._others) < _MOST_SOURCES_NAMED:
            self._others.add(sender.source)
        return False

    def hint(self) -> str:
        return f"; its sources include {', '.join(sorted(self._others))}" if self._others else ""


def _state_dir_of(config: Path) -> Path:
    if config != DEFAULT_PATH:
        read_file(config)  # A mistyped name must not lead to another mixer's archive.
    return configured_path(config, "state_dir") or default_state_dir(config.parent)


def _open(state_dir: Path, query: Query) -> ArchiveReader:
    """`state_dir` may also be a copy of the archive's own folder."""
    folder = state_dir / archive_file.FOLDER
    try:
        if folder.is_dir():
            return ArchiveReader(folder, query)
        if state_dir.is_dir() and archive_file.files_in(state_dir):
            return ArchiveReader(state_dir, query)
    except OSError as error:
        raise CommandError(
            f"cannot read {state_dir}: {describe(error)}{sudo_hint(error)}"
        ) from None
    if state_dir.is_file():
        raise CommandError(f"{state_dir} is a file; give --state-dir the folder that holds it")
    raise CommandError(
        f"there is no archive in {state_dir}; to record one, add the line 'archive: {{}}' "
        "to the config, or name another folder with --state-dir"
    )


def _is_forbidden(path: Path) -> bool:
    """Whether this user may not read a file or its log. SQLite's own error does not say."""
    files = path.parent.glob(f"{path.name}*")
    return not all(os.access(each, os.R_OK) for each in (path, *files))


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _time(word: str) -> int:
    """Parse a time or an age, and return it in Unix milliseconds."""
    word = word.strip()
    try:
        if word.lower() == "now":
            seconds = SYSTEM_CLOCK.time()
        elif word.endswith(("s", "m", "min", "h", "d")):
            age = values.duration(0, _LONGEST_AGE)(from_text(word, "the age"))
            seconds = SYSTEM_CLOCK.time() - age
        else:
            moment = _moment(word.upper().removesuffix("UTC").rstrip())
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ConfigError, ValueError):
        raise argparse.ArgumentTypeError(
            f"{word!r} is not a time; write one like 2026-03-01T14:00 (UTC) or "
            "2026-03-01T15:00+01:00, or an age like 2h"
        ) from None
    return round(1000 * seconds)


def _moment(text: str) -> datetime:
    if not _MOMENT.fullmatch(text):
        raise ValueError(text)
    return datetime.fromisoformat(text)


def _mmsis(word: str) -> list[int]:
    numbers = [each.strip() for each in word.split(",")]
    if not all(each.isascii() and each.isdigit() and len(each) <= 10 for each in numbers):
        raise argparse.ArgumentTypeError(f"{word!r} is not an MMSI; write one like 211234560")
    return list(map(int, numbers))
