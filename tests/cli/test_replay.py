import gzip
import subprocess

import pytest

from aismixer.cli import replay
from tests.captures.support import T, rmc, single, tagged
from tests.support.ais import numbered
from tests.support.clock import FakeClock
from tests.support.net import PATIENCE, free_port
from tests.support.process import aismixer, command, environment


@pytest.mark.parametrize("end", [b"\r\n", b"\n", b"\r"])
def test_each_line_is_one_datagram_with_its_bytes_unchanged(write, sink, end):
    out = sink()
    lines = [numbered(1).strip() + end, b"\xff\x85 noise" + end, numbered(2).strip()]
    result = aismixer("replay", write(end.join(lines), "capture"), "--to", f"127.0.0.1:{out.port}")
    assert (result.returncode, result.stderr) == (0, f"sent 3 lines to 127.0.0.1:{out.port}\n")
    assert out.wait(3) == lines


def test_standard_input_is_sent_as_it_comes_until_sigterm(sink, cleanup):
    out = sink()
    argv = command("replay", "-", "--to", f"127.0.0.1:{out.port}")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    process = cleanup.enter_context(subprocess.Popen(argv, env=environment(), **pipes))
    process.stdin.write(numbered(1))
    assert out.wait(1) == [numbered(1)]
    process.terminate()
    assert process.wait(PATIENCE) == 0
    assert process.stderr.read().startswith(b"sent ")


def test_the_rate_is_kept_and_a_pause_is_not_made_up_for(monkeypatch):
    clock, times = FakeClock(0), []
    monkeypatch.setattr(replay, "SYSTEM_SLEEP", clock.advance)
    for _ in replay._paced(iter([b"line"] * 5), rate=2, clock=clock):
        times.append(clock.monotonic())
        clock.advance(10 if len(times) == 2 else 0)
    assert times == pytest.approx([0, 0.5, 10.5, 11, 11.5], abs=0.05)


def test_speed_divides_the_captures_own_intervals(write, monkeypatch):
    clock, path = FakeClock(0), write(b"\n".join(tagged(T + n, n) for n in (0, 4, 40)), "capture")
    monkeypatch.setattr(replay, "SYSTEM_SLEEP", clock.advance)
    lines = replay._by_own_clock(str(path), 4, replay._Counts(), clock)
    assert [clock.monotonic() for _ in lines] == pytest.approx([0, 1, 10])


@pytest.mark.parametrize(("cut", "status"), [(None, 0), (-4, 1)])
def test_speed_sends_every_line_of_a_packed_capture(write, sink, cut, status):
    out, lines = sink(), [rmc(T), single(1), rmc(T + 5), single(2)]
    path = write(gzip.compress(b"\n".join(lines))[:cut], "capture")
    result = aismixer("replay", path, "--to", f"127.0.0.1:{out.port}", "--speed", 100)
    assert (result.returncode, "cut short" in result.stderr) == (status, bool(cut))
    assert out.wait(4) == [line + b"\r\n" for line in lines]


@pytest.mark.parametrize(
    "data", [gzip.compress(numbered(1) * 9, mtime=0), numbered(1).decode().encode("utf-16")]
)
def test_a_file_with_no_sentence_is_pointed_out(write, sink, data):
    result = aismixer("replay", write(data, "capture"), "--to", f"127.0.0.1:{sink().port}")
    assert "none held an AIS sentence" in result.stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("capture --to 127.0.0.1:{}", 1, "nothing listened there for at least 2 of them"),
        ("absent --to 127.0.0.1:{}", 1, "cannot read absent: no such file"),
        ("capture --to 127.0.0.1", 2, "write HOST:PORT"),
        ("capture --to 127.0.0.1:70000", 2, "from 1 to 65535"),
        ("capture --to 127.0.0.1:{} --rate 0", 2, "a number above 0"),
        ("capture --to 127.0.0.1:{} --speed 0", 2, "a number above 0"),
        ("capture --to 127.0.0.1:{} --speed 2 --rate 5", 2, "not allowed with"),
        ("absent --to 127.0.0.1:{} --speed 2", 1, "cannot read absent: no such file"),
    ],
)
def test_failures(write, words, status, message):
    folder = write(numbered(1) * 2, "capture").parent
    result = aismixer("replay", *words.format(free_port()).split(), cwd=folder)
    assert result.returncode == status
    assert message in result.stderr
    assert "Traceback" not in result.stderr
