"""The archive's files as the writer knows them, and their deletion, oldest first.

A damaged file is set aside, and a later version's is left alone, as is one that the disk will not
let us read. None of these is ever deleted, or counted in the archive's size.
"""

import logging
import sqlite3
from pathlib import Path

from aismixer.storage import archive_file, database
from aismixer.storage.archive_file import FileInfo
from aismixer.storage.timekeeping import Age, Timebase

log = logging.getLogger(__name__)


class ArchiveFolder:
    """The archive's files, oldest first. Only the newest can be open, and is then not deleted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files: list[FileInfo] = []
        self.later_version: set[Path] = set()
        self.unreadable: dict[Path, OSError | sqlite3.Error] = {}
        self._closed_sizes: dict[Path, int] = {}

    @property
    def newest(self) -> FileInfo | None:
        return self.files[-1] if self.files else None

    def scan(self) -> None:
        """Read what each file says about itself. None of them may be open."""
        self.path.mkdir(exist_ok=True)
        archive_file.remove_drafts(self.path)
        paths = archive_file.files_in(self.path)
        logged = {*self.later_version, *self.unreadable}
        self.files, self.later_version, self.unreadable, self._closed_sizes = [], set(), {}, {}
        for path in paths:
            try:
                info = archive_file.read_info(path)
                self.note_closed(info)
                self.files.append(info)
            except database.Damaged as error:
                database.set_aside(error)
            except database.LaterVersion as error:
                self.later_version.add(path)
                if path not in logged:
                    log.warning("%s", error)
            except (OSError, sqlite3.Error) as error:
                self.unreadable[path] = error
                if path not in logged:
                    log.warning("cannot read %s, so it is left alone for now: %s", path, error)

    def last_seen(self) -> Age | None:
        """The archive's age when it was last saved, with the latest time that its files know of."""
        if self.newest is None:
            return None
        latest = max(self.newest.last_seen.unix, *(info.last_write.unix for info in self.files))
        return Age(max(self.newest.last_seen.seconds, self.newest.last_write.seconds), latest)

    def add_file(self, timebase: Timebase, now: Age) -> FileInfo:
        self.files.append(archive_file.create_file(self.path, timebase, now))
        return self.files[-1]

    def note_open(self, info: FileInfo) -> None:
        self._closed_sizes.pop(info.path, None)

    def note_closed(self, info: FileInfo) -> None:
        self._closed_sizes[info.path] = database.size_of(info.path)

    def size(self) -> int:
        closed = sum(self._closed_sizes.values())
        if self.newest and self.newest.path not in self._closed_sizes:
            return closed + database.size_of(self.newest.path)
        return closed

    def delete_older_than(self, keep: float, now: Age) -> None:
        while self._closed_sizes and self.files[0].last_write.is_older_than(keep, now):
            self._delete_oldest()

    def shrink_to(self, size: int, cut_files_above: int | None = None) -> None:
        """Delete the oldest files until the archive is no larger than `size`.

        A file larger than `cut_files_above` loses only its oldest segments, if that is enough. It
        was written before `max_size` was lowered, and may be the whole archive.
        """
        while self._closed_sizes and (excess := self.size() - size) > 0:
            oldest = self.files[0]
            is_large = cut_files_above and self._closed_sizes[oldest.path] > cut_files_above
            if is_large and self._cut(oldest, excess):
                self.note_closed(oldest)
            else:
                self._delete_oldest()

    def _cut(self, info: FileInfo, excess: int) -> bool:
        try:
            return archive_file.drop_oldest_segments(info.path, excess)
        except sqlite3.Error as error:
            if database.error_code(error) == sqlite3.SQLITE_FULL:  # Cutting takes a little room.
                return False
            raise

    def _delete_oldest(self) -> None:
        database.remove(self.files[0].path)
        del self._closed_sizes[self.files.pop(0).path]
