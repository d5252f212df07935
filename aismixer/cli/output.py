"""Writes a command's data to standard output, and says why if it cannot."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from io import BufferedWriter, FileIO

from aismixer.cli.common import CommandError
from aismixer.net.sockets import describe

STANDARD_OUTPUT = 1
_BUFFER = 64 << 10


def require_output() -> None:
    """Call this before opening a file, which would take the place of a closed standard output."""
    if sys.stdout is None:
        raise CommandError("cannot write the output: standard output is closed")


def write_output(pieces: Iterable[bytes]) -> None:
    output = BufferedWriter(FileIO(STANDARD_OUTPUT, "w", closefd=False), _BUFFER)
    try:
        output.writelines(pieces)
        output.flush()
    except KeyboardInterrupt:
        if stat.S_ISFIFO(os.fstat(STANDARD_OUTPUT).st_mode):
            output.raw.close()  # Flushing would wait for a reader that may have stopped reading.
        raise
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandError(f"cannot write the output: {describe(error)}") from None
    finally:
        # After a failure or Ctrl-C, what is left in the buffer may have nowhere to go.
        with suppress(OSError):
            output.close()
