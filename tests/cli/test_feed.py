"""`aismixer feed` as a process, with a pseudo-terminal for its receiver."""

import os
import signal
import termios

import pytest

from aismixer.nmea.status_sentence import parse_status
from tests.support.ais import numbered, sentence
from tests.support.net import free_port, wait_for
from tests.support.process import aismixer
from tests.support.udpsec import Pty

GARBAGE = bytes(range(128, 192))


class FeederProcess:
    def __init__(self, pty, out, start, write):
        self.pty, self.out, self._start, self._write = pty, out, start, write

    def start(self, config="", ready="has opened"):
        to = f"127.0.0.1:{self.out.port}"
        words = self.pty.path, "--to", to, "--config", self._write(config)
        self.process = self._start("feed", *words, ready=ready)

    @property
    def reports(self):
        return [report for report in map(parse_status, self.out.got) if report]

    def lines(self, count):
        def found():
            lines = [line for line in self.out.got if not line.startswith(b"$PAMXS")]
            return len(lines) >= count and lines

        return wait_for(found, f"{count} lines")

    def says(self, state, words):
        def said():
            return any(r.state == state and words in r.reason for r in self.reports[-1:])

        wait_for(said, lambda: f"{words!r} in {self.reports}")


@pytest.fixture
def feeder(tmp_path, cleanup, sink, start, write):
    pty = Pty(tmp_path / "ttyAIS")
    cleanup.callback(pty.unplug)
    return FeederProcess(pty, sink(), start, write)


def test_every_talker_and_tag_is_passed_on_and_nothing_is_written(feeder):
    settings = termios.tcgetattr(feeder.pty.plug().slave)
    settings[3] |= termios.ECHO  # As a real port comes up.
    termios.tcsetattr(feeder.pty.slave, termios.TCSANOW, settings)
    feeder.start("input: {max_line_bytes: 200}")
    good = [
        b"\\s:roof,c:1800000000*00\\" + numbered(1).strip(),
        *(sentence("1,1,,A,1abc,0", talker) for talker in ("ABVDM", "BSVDM", "=IVDM", "AIVDO")),
    ]
    too_long = b"x" * 20_000 + numbered(2)
    feeder.pty.say(b"banner\r\n" + good[0] + b"\r" + too_long + b"\n".join(good[1:]) + b"\r\n")
    assert feeder.lines(5) == [line + b"\r\n" for line in good]
    feeder.says("receiving", "38400 baud")
    assert feeder.process.stop() == 0
    feeder.says("down", "stopped")
    assert {report.name for report in feeder.reports} == {"ttyAIS"}
    assert not feeder.pty.was_written_to()


def test_the_baud_rate_is_found_and_kept(feeder):
    feeder.pty.plug()
    feeder.start()

    def transmit_at_9600():
        feeder.pty.say(numbered(1) if feeder.pty.speed == termios.B9600 else GARBAGE)
        return numbered(1) in feeder.out.got

    wait_for(transmit_at_9600)
    feeder.says("receiving", "9600 baud")
    feeder.pty.say(GARBAGE)
    feeder.says("down", "only garbage is arriving at 9600 baud")
    assert feeder.pty.speed == termios.B9600
    assert feeder.process.log.count("has opened") == 1 and not feeder.pty.was_written_to()


@pytest.mark.skipif(os.geteuid() == 0, reason="root may open anything")
def test_missing_permission_is_named(feeder):
    feeder.pty.plug().path.chmod(0)
    feeder.start(ready="add this user to the group dialout")
    feeder.says("down", "no permission")


def test_a_file_is_no_serial_port(feeder):
    feeder.pty.path.write_bytes(numbered(1))
    feeder.start(ready="as a serial port")
    assert feeder.pty.path.read_bytes() == numbered(1)


def test_local_udp_from_a_named_file_until_it_is_removed(feeder, write, start, sender):
    port = free_port()
    own = f"listen_ip: 127.0.0.1\nlisten_port: {port}\nallow_from: [127.0.0.1]\n"
    own_file = write(own + f"output: {{port: {feeder.out.port}}}", "feeders/sdr.yaml")
    process = start("feed", "--name", "sdr", "--config", write(""))
    sender("127.0.0.2").sendto(numbered(0), ("127.0.0.1", port))
    sender().sendto(numbered(1) + numbered(2), ("127.0.0.1", port))
    assert feeder.lines(2) == [numbered(1), numbered(2)]
    own_file.unlink()
    process.send_signal(signal.SIGHUP)
    feeder.says("retired", "")
    assert process.wait(30) == 0 and feeder.reports[-1].name == "sdr"


@pytest.mark.parametrize(("text", "message"), [("", "name a DEVICE"), ("feedr:", "'feeder'?")])
def test_a_bad_config_exits_78(write, text, message):
    done = aismixer("feed", "--config", write(text))
    assert done.returncode == 78 and message in done.stderr
