import gzip
import json
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from aismixer.demo.messages import position_report
from tests.captures.support import T, fragments, single, tagged
from tests.support.net import PATIENCE, wait_for
from tests.support.process import aismixer, command, environment

FIXES = [position_report(211000001 + n, 54, 10, 9, 90, 0).sentences("A", 0)[0] for n in range(3)]
HEAD, TAIL = fragments()
CAPTURE = b"".join(
    [*(tagged(T + n, fix) for n, fix in enumerate(FIXES)), tagged(T + 3, HEAD), b"\n", TAIL, b"\n"]
)
LONG = b"\n".join(tagged(T + n, n) for n in range(20_000))


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_gzip_and_standard_input_are_mixed_and_summed_up(write, tmp_path):
    write(gzip.compress(CAPTURE), "roof.nmea.gz")
    result = aismixer("mix", "roof.nmea.gz", "-", input=CAPTURE.decode(), cwd=tmp_path)
    assert (result.returncode, len(result.stdout.splitlines())) == (0, 5)
    assert result.stdout.startswith(tagged(T, FIXES[0].strip(), ",s:roof").decode())
    span = "5 lines, 2023-11-14T22:13:20Z to 2023-11-14T22:13:23Z, by the feed's times"
    assert result.stderr.splitlines() == [
        f"roof.nmea.gz: {span}",
        f"stdin: {span}",
        "read 10 lines, wrote 4 messages",
        "left out: 4 duplicates",
    ]


def test_its_own_output_passes_through_it_unchanged(write):
    once = aismixer("mix", write(CAPTURE, "a"), write(single(1), "b")).stdout
    assert aismixer("mix", "-", input=once).stdout == once


def test_with_no_times_it_says_what_it_assumed(write):
    result = aismixer("mix", write(b"".join(FIXES), "capture"), "--format", "json")
    assert "assumed 10 AIS lines a second, so a repeat within 300 lines" in result.stderr
    assert [each["time"] for each in objects(result.stdout)] == [None] * 3


def test_the_config_gives_the_filter_and_the_form(write):
    config = write(
        "own_mmsi: 211000001\n"
        "forwarders: [{tags: false, own_ship: drop, filter: {exclude_mmsi: [211000002]}}]"
    )
    result = aismixer("mix", write(CAPTURE, "capture"), "--config", config)
    assert result.stdout.split() == [FIXES[2].decode().strip()]
    assert "left out: 2 from own ship, 1 by the filter" in result.stderr


@pytest.mark.skipif(not shutil.which("gpsdecode"), reason="needs gpsdecode")
@pytest.mark.parametrize("capture", [CAPTURE, b"".join(FIXES) + HEAD + b"\n" + TAIL])
def test_other_decoders_read_the_nmea(write, capture):
    pyais = pytest.importorskip("pyais")
    nmea = aismixer("mix", write(capture, "capture"), text=False).stdout
    gpsd = subprocess.run(["gpsdecode"], input=nmea, capture_output=True, check=True).stdout
    mmsis = [211000001, 211000002, 211000003, 211000001]
    assert [each["mmsi"] for each in objects(gpsd)] == mmsis
    assert [each.decode().mmsi for each in pyais.IterMessages(nmea.splitlines())] == mmsis


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("capture absent", 1, "cannot read absent: no such file"),
        (".", 1, "cannot read .: is a directory"),
        ("capture a.zip --format csv", 1, "a.zip: it is a zip archive; unpack it first"),
        ("junk", 1, "but no whole AIS message"),
        ("/dev/null", 1, "it holds no lines of text"),
        ("- -", 2, "standard input can be read only once"),
        ("capture --format xml", 2, "invalid choice"),
        ("capture --forwarder a", 2, "add --config"),
        ("capture --config config.yaml --forwarder b", 2, "no forwarder has the id 'b'"),
        ("capture --config absent.yaml", 78, "absent.yaml: cannot read"),
    ],
)
def test_failures_write_nothing(write, tmp_path, words, status, message):
    write(CAPTURE, "capture")
    write(b"PK\x03\x04", "a.zip")
    write(bytes(range(256)) * 50, "junk")
    write("forwarders: [{id: a}]")
    result = aismixer("mix", *words.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_truncated_gzip_gives_a_whole_document_and_fails(write):
    result = aismixer("mix", write(gzip.compress(CAPTURE)[:-12], "a.gz"), "--format", "geojson")
    assert (result.returncode, len(json.loads(result.stdout)["features"])) == (1, 3)
    assert "a.gz: the gzip data is cut short" in result.stderr


@pytest.mark.parametrize(
    ("output", "message"), [("/dev/full", "no space left"), ("capture", "is also the output")]
)
def test_an_output_that_cannot_work_is_named(write, tmp_path, output, message):
    path = write(CAPTURE, "capture")
    with Path(tmp_path, output).open("ab") as file:
        result = aismixer("mix", path, capture_output=False, stdout=file, stderr=subprocess.PIPE)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert message in result.stderr


def is_asleep(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].startswith("S")


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_closed_pipe_and_ctrl_c_end_it_quietly(write, is_interrupted):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment()}
    # A shell starts background jobs with SIGINT ignored, and the test run may be one.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command("mix", write(LONG, "capture")), **pipes) as process:
        process.stdout.readline()
        if is_interrupted:
            wait_for(lambda: is_asleep(process))  # It is waiting for room in the pipe.
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
        assert (process.wait(PATIENCE), process.stderr.read()) == (int(is_interrupted), b"")


def test_progress_is_shown_on_a_terminal_and_then_cleared(write, cleanup):
    ours, theirs = pty.openpty()
    cleanup.callback(os.close, ours)
    cleanup.callback(os.close, theirs)
    path = write(CAPTURE, "capture")
    aismixer("mix", path, capture_output=False, stdout=subprocess.DEVNULL, stderr=theirs)
    shown = os.read(ours, 4096).decode()
    assert shown.startswith("\rread 5 lines, 100%")
    assert f"\r\x1b[K{path}: 5 lines" in shown
