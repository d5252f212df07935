import logging
import subprocess
import sys

import pytest

from aismixer.system import logs
from tests.support.process import environment


def record(*args, level=logging.INFO, name="aismixer", exc_info=None):
    return logging.LogRecord(name, level, "", 0, "%s", args, exc_info)


@pytest.mark.parametrize(
    ("level", "priority"), [("DEBUG", 7), ("INFO", 6), ("WARNING", 4), ("ERROR", 3), ("FATAL", 2)]
)
def test_a_journal_line_has_a_priority_and_stays_one_line(level, priority):
    line = logs.Formatter(True).format(record("Варна\n<0>\x1b[2J", level=getattr(logging, level)))
    assert line == rf"<{priority}>Варна\n<0>\x1b[2J"


def test_a_long_line_is_cut_and_a_traceback_keeps_its_priority():
    entry = record("x" * 9999, level=logging.ERROR, exc_info=(OSError, OSError("a\nb"), None))
    lines = logs.Formatter(True).format(entry).splitlines()
    assert lines == ["<3>" + "x" * logs.MAX_LINE, "<3>OSError: a", "<3>b"]


@pytest.mark.parametrize("is_journal", [True, False])
def test_only_the_journal_goes_without_timestamps(tmp_path, is_journal):
    code = "import time; from aismixer.system.logs import *; start_logging(time); "
    code += "logging.warning('hello')"
    with (path := tmp_path / "log").open("w") as log:
        stream = f"{path.stat().st_dev}:{path.stat().st_ino + (not is_journal)}"
        subprocess.run(
            [sys.executable, "-c", code], stderr=log, env=environment(JOURNAL_STREAM=stream)
        )
    if is_journal:
        assert path.read_text() == "<4>hello\n"
    else:
        assert path.read_text()[len("2000-01-01 00:00:00") :] == " warning: hello\n"


def test_a_flood_is_limited_by_subject_and_in_all_and_then_owned_up_to(clock):
    limit = logs.RateLimit(clock)
    assert sum(limit.filter(record("one")) for _ in range(100)) == logs.LINES_A_SUBJECT
    passed = sum(limit.filter(record(number)) for number in range(1000))
    assert passed == logs.LINES_IN_ALL - logs.LINES_A_SUBJECT
    assert limit.filter(record("one", name=logs.traffic.name))
    clock.advance(logs.PERIOD)
    assert limit.filter(later := record("one"))
    assert logs.Formatter(True).format(later) == f"<6>one ({1000 - passed} earlier lines withheld)"


def test_a_bug_is_logged_as_critical_and_exits_1():
    code = (
        "import time; from aismixer.runtime import process; from aismixer.system import logs; "
        "logs.start_logging(time); process.serve(lambda: 1 / 0)"
    )
    argv = [sys.executable, "-c", code]
    result = subprocess.run(argv, capture_output=True, text=True, env=environment())
    assert result.returncode == 1 and "ZeroDivisionError" in result.stderr
    assert all(" critical: " in line for line in result.stderr.splitlines())
