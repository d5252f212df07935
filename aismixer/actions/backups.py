"""A backup is a zip file of the settings' own files, with a note of its format."""

import io
import struct
import zipfile
import zlib

from aismixer.actions.protocol import Problem, Rejected
from aismixer.actions.settings_folder import MAX_BYTES, MAX_FILES, Files, is_settings_file
from aismixer.config.document import MAX_FILE_BYTES
from aismixer.config.faults import quoted

CONFIG = "config.yaml"
_MARK, _FORMAT = "aismixer-backup", b"1\n"
_BAD_ZIP = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    OverflowError,
    ValueError,
    RuntimeError,
    EOFError,
    OSError,
    NotImplementedError,
)


def zipped(files: Files) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def pack_backup(files: Files, config_name: str) -> bytes:
    renamed = {name: data for name, data in files.items() if name not in (config_name, CONFIG)}
    return zipped({_MARK: _FORMAT, CONFIG: files[config_name], **renamed})


def unpack_backup(backup: bytes, config_name: str) -> Files:
    """Return the files in a backup. Raises Rejected.

    They are read into memory, so a name in the zip file is never used as a path here.
    """
    try:
        with zipfile.ZipFile(io.BytesIO(backup)) as archive:
            files = _read_all(archive)
    except _BAD_ZIP:
        raise _rejected("this is not a backup, or it is damaged") from None
    if _MARK not in files or CONFIG not in files:
        raise _rejected("this zip file is not a backup of aismixer")
    if files.pop(_MARK) != _FORMAT:
        raise _rejected("this backup is from a later version; upgrade aismixer")
    for name in files:
        if not is_settings_file(name):
            raise _rejected(f"the backup has {quoted(name)}, which is not a file of the settings")
    config = files.pop(CONFIG)
    return {**files, config_name: config}


def _read_all(archive: zipfile.ZipFile) -> dict[str, bytes]:
    members = [each for each in archive.infolist() if not each.filename.endswith("/")]
    sizes = [each.file_size for each in members]
    if (
        len(members) > MAX_FILES + 1
        or sum(sizes) > MAX_BYTES + 2 * MAX_FILE_BYTES
        or max(sizes, default=0) > MAX_FILE_BYTES
    ):
        raise _rejected("this is too large to be a backup")
    if any(
        each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members
    ):
        raise ValueError("the other methods unpack without a bound")
    if len({each.filename for each in members}) < len(members):
        raise ValueError("two files have one name")
    files = {}
    for member in members:
        with archive.open(member) as file:
            files[member.filename] = file.read(member.file_size + 1)
    return files


def _rejected(message: str) -> Rejected:
    return Rejected([Problem("", None, message)])
