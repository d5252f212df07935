"""What the verbs share: exit codes, argument types and telling the user."""

import argparse
import math
import os
import sys
from pathlib import Path

from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.faults import ConfigError, Place
from aismixer.core.text import printable
from aismixer.runtime.logs import stderr_is_journal

EXIT_FAILURE = 1
EXIT_USAGE = 2
EXIT_CONFIG = 78


class Failure(Exception):
    """Ends the command with this message and no traceback."""

    def __init__(self, message: str, status: int = EXIT_FAILURE) -> None:
        super().__init__(message)
        self.status = status


def complain(message: str) -> None:
    priority = "<3>" if stderr_is_journal() else ""
    for line in message.splitlines():
        print(priority + printable(line), file=sys.stderr)


def silence_stdout() -> None:
    """After its reader has gone, or else Python complains as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def typed(value: str, name: str) -> Node:
    """A command-line word, for the config's readers to check."""
    return Node(value, name, Place(), Path())


def host_port(word: str) -> tuple[str, int]:
    host, colon, port = word.rpartition(":")
    if not colon or (":" in host and not host.startswith("[")):
        raise argparse.ArgumentTypeError("write HOST:PORT, like 127.0.0.1:17778 or [::1]:17778")
    try:
        return (
            values.host(typed(host.strip("[]"), "the host")),
            values.integer(1, 65535)(typed(port, "the port")),
        )
    except ConfigError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive(word: str) -> float:
    value = float(word)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError("must be a number above 0")
    return value
