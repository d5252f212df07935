"""The reasons that the archive, the spool and their disk give.

The rules of `reasons.py` hold here too.
"""

from aismixer.health.condition import Reason
from aismixer.text import byte_size, counted

_MAKE_ROOM = "make room on that disk, or lower archive.max_size"
_CHECK_DISK = "check the disk, and the kernel's log for its errors"
DISK_LOW = Reason("disk_low", "the disk is nearly full, so it has stopped growing", _MAKE_ROOM)
TIME_UNCERTAIN = Reason(
    "time_uncertain",
    "the clock is not known to be right, so times are marked as uncertain",
    "turn on NTP; times since this boot are then corrected",
)


def archive_holds(size: int) -> Reason:
    return Reason("working", f"{byte_size(size)} on disk")


def later_format(words: str) -> Reason:
    return Reason("later_format", words, "upgrade aismixer, or move those files elsewhere")


def later_files(count: int) -> Reason:
    return later_format(f"{counted(count, 'file')} of a later version left alone")


def files_set_aside(count: int, folder: str) -> Reason:
    fix = f"move {folder}/archive/*.damaged* elsewhere, and check the disk"
    return Reason("files_set_aside", f"{counted(count, 'damaged file')} set aside", fix)


IN_USE = "state_dir_in_use"


def state_dir_in_use(folder: str) -> Reason:
    fix = "stop that mixer, or give this one a state_dir of its own"
    return Reason(IN_USE, f"another aismixer is using {folder}", fix)


def disk_full(folder: str) -> Reason:
    return Reason("disk_full", f"the disk that holds {folder} is full", _MAKE_ROOM)


def disk_read_only(folder: str) -> Reason:
    fix = "check its owner, and that the disk is writable; under systemd, add it to ReadWritePaths"
    return Reason("disk_read_only", f"{folder} cannot be written to", fix)


def disk_missing(folder: str) -> Reason:
    return Reason("disk_missing", f"{folder} is not there", "mount its disk, or make the folder")


def disk_slow(folder: str) -> Reason:
    return Reason("disk_slow", f"the disk that holds {folder} is too slow, or hangs", _CHECK_DISK)


def disk_error(folder: str, error: str) -> Reason:
    return Reason("disk_error", f"cannot write in {folder}: {error}", _CHECK_DISK)


def unrecorded(fault: Reason, waiting: int, lost: int) -> Reason:
    counts = f"{counted(waiting, 'reception')} waiting in memory, and {lost:,} lost so far"
    return fault._replace(text=f"{fault.text}; {counts}; this does not affect relaying")


def history_unsaved(fault: Reason) -> Reason:
    return fault._replace(text=f"the history is not being saved: {fault.text}")
