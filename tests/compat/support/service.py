"""Runs the product's commands as systemd and scripts do, with no reliance on what they log."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count

from tests.support.net import wait_for
from tests.support.process import Process, aismixer, command, environment

MODULES = {"aismixer": "aismixer", "aismixerctl": "aismixer.cli.ctl"}
_serial_numbers = count()


@contextmanager
def running(words, folder, module="aismixer"):
    """Start `aismixer WORDS`, and give its Process once it has sent systemd's READY=1."""
    stem = folder / str(next(_serial_numbers))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(stem))
        systemd.setblocking(False)
        argv = command(*words, module=module)
        process = Process(argv, stem.with_suffix(".log"), NOTIFY_SOCKET=str(stem))

        def is_ready():
            with suppress(BlockingIOError):
                return b"READY=1" in systemd.recv(4096).splitlines()
            assert process.poll() is None, f"it exited with {process.returncode}:\n{process.log}"

        try:
            wait_for(is_ready, lambda: f"READY=1, with this in the log:\n{process.log}")
            yield process
        finally:
            process.kill()
            process.wait()


def run_line(line, folder, typed="", **placeholders):
    """Run a command line in `folder`, to its end. `placeholders` fill its {braces}."""
    program, *words = (word.format(**placeholders) for word in line.split())
    plain = environment(COLUMNS="1000", NO_COLOR="1")
    return aismixer(*words, module=MODULES[program], cwd=folder, input=typed, env=plain)


def run_lines(lines, folder, **placeholders):
    """Run independent command lines, a few at a time, and give each line's outcome."""
    with ThreadPoolExecutor(4) as pool:
        outcomes = pool.map(lambda line: run_line(line, folder, **placeholders), lines)
        return dict(zip(lines, outcomes, strict=True))


def statuses(outcomes):
    """Each line's exit status. A crash also exits with 1, and must not pass for a refusal."""
    for line, outcome in outcomes.items():
        assert "Traceback" not in outcome.stderr, f"`{line}` crashed:\n{outcome.stderr}"
    return {line: outcome.returncode for line, outcome in outcomes.items()}


def printed_by(*words):
    """The standard output of `aismixer WORDS`, which must succeed."""
    outcome = aismixer(*words)
    assert outcome.returncode == 0, f"it exited with {outcome.returncode}:\n{outcome.stderr}"
    return outcome.stdout
