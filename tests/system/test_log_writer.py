"""The relay never waits for its log, and the lines that the log does not take are counted."""

import logging
import os
import re
import subprocess
from contextlib import suppress

import pytest

from aismixer.control.client import Unreachable
from aismixer.system import log_writer
from aismixer.system.log_writer import MAX_WAITING, BackgroundHandler
from tests.support.ais import numbered
from tests.support.mixer import forwarders
from tests.support.net import PATIENCE, wait_for
from tests.support.process import command, environment

LINE = "x" * 999
TOO_MANY = 2 * MAX_WAITING // len(LINE)


def say(handler, text, *args, level=logging.INFO):
    handler.handle(logging.LogRecord("aismixer", level, "", 0, text, args, None))


@pytest.fixture
def pipe(cleanup):
    """A pipe's reading end, and a handler that writes to the other.

    The writing end is never closed, as the handler's thread could then write to its successor.
    """
    reading, writing = os.pipe()
    return cleanup.enter_context(os.fdopen(reading, "rb")), BackgroundHandler(writing), writing


@pytest.mark.parametrize("is_blocking", [True, False])
def test_a_log_that_resumes_has_whole_lines_in_order_and_says_how_many_it_missed(pipe, is_blocking):
    log, handler, descriptor = pipe
    os.set_blocking(descriptor, is_blocking)
    for number in range(TOO_MANY):
        say(handler, f"{number} {LINE}")
    dropped = handler.dropped
    assert 0 < dropped < TOO_MANY
    numbers, told = [], 0
    while len(numbers) + told < TOO_MANY:
        count, _, rest = log.readline().decode().partition(" ")
        if rest.startswith("log lines were dropped"):
            told += int(count)
        else:
            assert rest == f"{LINE}\n"
            numbers.append(int(count))
    assert told == dropped and numbers == sorted(set(numbers))
    handler.flush()  # The room of what has been read is free only once its thread has run again.
    say(handler, "again")
    assert log.readline() == b"again\n"


def test_sentences_leave_room_for_a_warning(pipe):
    log, handler, _ = pipe
    for _ in range(TOO_MANY):
        say(handler, LINE, level=logging.DEBUG)
    dropped = handler.dropped
    say(handler, "trouble", level=logging.WARNING)
    assert handler.dropped == dropped > 0
    assert b"trouble\n" in iter(log.readline, b"")


def test_a_log_whose_reader_has_gone_counts_every_line(pipe):
    log, handler, _ = pipe
    log.close()
    for _ in range(7):
        say(handler, "lost")
    wait_for(lambda: handler.dropped == 7)


def test_a_line_that_cannot_be_formatted_is_counted_and_does_not_fail_its_caller(pipe):
    log, handler, _ = pipe
    say(handler, "%d", "not a number")
    assert handler.dropped == 1
    say(handler, "next")
    assert log.readline() == b"next\n"


def test_flushing_a_blocked_log_gives_up(pipe, monkeypatch):
    monkeypatch.setattr(log_writer, "FLUSH_TIME", 0)
    _, handler, _ = pipe
    for _ in range(TOO_MANY):
        say(handler, LINE)
    handler.flush()


@pytest.mark.parametrize("log", ["blocked", "closed", "never open", "resumed"])
def test_a_mixer_under_debug_relays_everything_and_stops_when_asked(mixer, sink, cleanup, log):
    out, count = sink(), 5000
    argv = command("run", "--config", mixer.configure("debug: true\n" + forwarders(out=out)).path)
    if log == "never open":
        argv = ["sh", "-c", 'exec "$@" 2>&-', "sh", *argv]
    process = cleanup.enter_context(
        subprocess.Popen(argv, stderr=subprocess.PIPE, env=environment())
    )
    cleanup.callback(process.kill)

    def answers():
        with suppress(Unreachable):
            return mixer.stats()

    wait_for(answers)
    if log == "closed":
        process.stderr.close()
    for first in range(0, count, 100):
        mixer.send(*map(numbered, range(first, first + 100)))
        out.wait(first + 100)
    dropped = mixer.stats()["log_lines_dropped"]
    assert dropped > 0 or log == "never open"
    if log == "resumed":
        told = next(line for line in process.stderr if b"lines were dropped" in line)
        assert int(re.search(rb"(\d+) log lines", told)[1]) == dropped
    process.terminate()
    assert process.wait(PATIENCE) == 0
