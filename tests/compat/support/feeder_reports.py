"""The $PAMXS sentence, in which a feeder tells its mixer how it is."""

import re
import signal

from tests.compat.support.peers import SerialReceiver
from tests.compat.support.service import running
from tests.compat.support.traffic import checksum
from tests.support.net import wait_for

# This is all that a 1.0.0 mixer understands, so every later feeder must keep within it.
_REPORT = re.compile(rb"\$(PAMXS,([^,*]{1,200}),([a-z]{1,16}),([^*]{0,400}))\*(..)\r\n")


def parse(sentence):
    """The name, the state and the reason."""
    match = _REPORT.fullmatch(sentence)
    assert match and match[5] == checksum(match[1]), f"{sentence} is no sound report"
    return tuple(field.decode() for field in match.group(2, 3, 4))


def released_reports(release):
    """The sentence for each state, as the release's own feeder sent it."""
    sentences = (release.folder / "feeder-reports.nmea").read_bytes().splitlines()
    return {parse(line + b"\r\n")[1]: line + b"\r\n" for line in sentences}


def provoke_reports(folder, sink):
    """Lead the feeder `mast` through three states, and give its report of each."""
    config = folder / "mast.yaml"

    def configure(device):
        source = f"input: {{port: {device}}}, " if device else ""
        config.write_text(f"feeder: {{{source}output: {{port: {sink.port}}}}}")

    def report_of(state):
        def found():
            reports = (datagram for datagram in sink.got if datagram.startswith(b"$"))
            return next((report for report in reports if parse(report)[1] == state), None)

        return wait_for(found, lambda: f"a report of {state} in {sink.got}")

    configure("/nonexistent/ttyAIS")
    words = "feed", "--config", config, "--name", "mast"
    with SerialReceiver() as receiver, running(words, folder) as feeder:
        down = report_of("down")
        configure(receiver.path)
        feeder.send_signal(signal.SIGHUP)
        receiver.greet(sink)
        receiving = report_of("receiving")
        configure(None)
        feeder.send_signal(signal.SIGHUP)
        return [down, receiving, report_of("retired")]
