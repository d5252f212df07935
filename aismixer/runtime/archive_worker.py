"""The process that answers one of the page's queries of the archive, on its standard output."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from aismixer.captures.writers import WRITERS
from aismixer.chart.answers import Past
from aismixer.chart.past import PastTracks
from aismixer.clock import Clock
from aismixer.core.encoder import DEFAULT_FORM
from aismixer.jsonform import from_json, to_json
from aismixer.operations import ArchiveQuery
from aismixer.storage import archive_file
from aismixer.storage.archive_reader import ArchiveReader, Query
from aismixer.storage.messages import RecordedMessages
from aismixer.system.clock import SYSTEM_CLOCK

READING_TIME = 15.0
"""Tracks are given for as much of their range as can be read in this time."""
_LOWEST_PRIORITY = 19


def answer(state_dir: Path, query: ArchiveQuery, clock: Clock) -> Iterable[bytes]:
    mmsis = () if query.mmsi is None else (query.mmsi,)
    wanted = Query(round(1000 * query.start), round(1000 * query.end), mmsis)
    reader = ArchiveReader(state_dir / archive_file.FOLDER, wanted)
    messages = RecordedMessages(reader, all_copies=False)
    if query.format:
        return WRITERS[query.format](messages, DEFAULT_FORM)
    tracks, covers_until = PastTracks(query.end - query.start), query.end
    deadline = clock.monotonic() + READING_TIME
    for message in messages:
        if clock.monotonic() >= deadline:
            covers_until = message.heard.unix
            break
        tracks.add(message)
    past = Past(
        vessels=tracks.vessels(),
        covers_until=covers_until,
        omitted=tracks.omitted,
        problems=len(reader.problems),
    )
    return [to_json(past)]


def main(state_dir: str, query: str) -> None:
    with suppress(OSError):  # A sandbox may forbid this.
        os.nice(_LOWEST_PRIORITY)
    pieces = answer(Path(state_dir), from_json(ArchiveQuery, json.loads(query)), SYSTEM_CLOCK)
    sys.stdout.buffer.writelines(pieces)


if __name__ == "__main__":
    main(*sys.argv[1:])
