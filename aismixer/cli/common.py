"""Exit statuses, argument types and error output that the subcommands share."""

import argparse
import math
import os
import sys
from collections.abc import Callable

from aismixer.config import values
from aismixer.config.document import from_text
from aismixer.config.faults import ConfigError
from aismixer.net.sockets import BindError
from aismixer.system.logs import stderr_is_journal
from aismixer.text import printable

EXIT_FAILURE = 1
EXIT_USAGE = 2
EXIT_NOT_WANTED = 3
"""The units of the feeders and the page take this as a success, and do not restart after it."""
EXIT_CONFIG = 78


class CommandError(Exception):
    """Ends the command with this message and no traceback."""

    def __init__(self, message: str, status: int = EXIT_FAILURE) -> None:
        super().__init__(message)
        self.status = status


def exit_status_of(command: Callable[[], int | None]) -> int:
    """Run a command, and turn the errors that are the user's to fix into messages and statuses."""
    try:
        return command() or 0
    except ConfigError as error:
        print_error(str(error))
        return EXIT_CONFIG
    except (CommandError, BindError) as error:
        print_error(str(error))
        return error.status if isinstance(error, CommandError) else EXIT_FAILURE
    except KeyboardInterrupt:
        return EXIT_FAILURE
    except BrokenPipeError:  # As in `aismixer demo | head`.
        silence_stdout()
        return 0


def print_error(message: str) -> None:
    """Print an error to standard error, marked with the error priority if that is the journal."""
    priority = "<3>" if stderr_is_journal() else ""
    for line in message.splitlines():
        print(priority + printable(line), file=sys.stderr)


def silence_stdout() -> None:
    """Redirect standard output to /dev/null after a broken pipe.

    Otherwise Python prints an error when it flushes the stream at exit.
    """
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def host_port(word: str) -> tuple[str, int]:
    """Parse a HOST:PORT argument. An IPv6 address must be in square brackets."""
    host, colon, port = word.rpartition(":")
    if not colon or (":" in host and not host.startswith("[")):
        raise argparse.ArgumentTypeError("write HOST:PORT, like 127.0.0.1:17778 or [::1]:17778")
    try:
        return values.host(from_text(host.strip("[]"), "the host")), port_number(port)
    except ConfigError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def port_number(word: str) -> int:
    try:
        return values.integer(1, 65535)(from_text(word, "the port"))
    except ConfigError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive(word: str) -> float:
    """Parse an argument that must be a finite number above zero."""
    value = float(word)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError("must be a number above 0")
    return value
