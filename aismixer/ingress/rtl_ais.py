"""What we say to Debian's `rtl_ais`, and what its answers mean. This does no I/O.

It writes its sentences, its statistics and its complaints all to standard error. Its exit status
tells little: it is 1 for any failure to start, and 0 after the dongle has gone.
"""

import re
import signal

from aismixer.config.sdr import SdrSettings
from aismixer.health import sdr_reasons
from aismixer.health.condition import Reason

LIST_DONGLES = ["-d", "list them and open none"]
"""These arguments make it list the dongles and exit, because none has this serial number."""

_STATISTICS_EVERY = 2
_STATISTICS = re.compile(rb"[AB]: Received correctly: ")
_LISTED = re.compile(rb"^ +([0-9]{1,3}):  .*, SN: (.*)$", re.MULTILINE)
_COMPLAINTS = {
    b"usb_open error -3": sdr_reasons.DONGLE_FORBIDDEN,
    b"usb_claim_interface error -6": sdr_reasons.DONGLE_BUSY,
    b"Detaching kernel driver failed": sdr_reasons.HELD_BY_TV_DRIVER,
    b"Kernel driver is active": sdr_reasons.HELD_BY_TV_DRIVER,
    # After these two it would carry on, and hear nothing for ever.
    b"No supported tuner found": sdr_reasons.TUNER_FAILED,
    b"WARNING: Failed to set center freq": sdr_reasons.TUNER_FAILED,
}
_TROUBLE = re.compile(rb"error(?! set to)|fail|cancel|no (supported|matching)", re.IGNORECASE)
_LOOPBACK = "::ffff:127.0.0.1"
"""rtl_ais cannot resolve plain 127.0.0.1 while the machine's only other address is an IPv6 one."""


def arguments(settings: SdrSettings, index: int, spare_port: int) -> list[str]:
    """The arguments for `rtl_ais`. It always sends by UDP too, so that goes to `spare_port`."""
    words = ["-n", "-S", _STATISTICS_EVERY, "-d", index, "-h", _LOOPBACK, "-P", spare_port]
    if settings.gain is not None:
        words += ["-g", settings.gain]
    if settings.ppm:  # Without this option, it uses a correction that is stored in the dongle.
        words += ["-p", settings.ppm]
    return [str(word) for word in words]


def index_of(serial: str, listing: bytes) -> int | None:
    """Find a dongle's index in the output of `LIST_DONGLES`.

    `-d` also takes a serial number, but it would read the usual 00000001 as the index 1.
    """
    listed = _LISTED.findall(listing)
    return next((int(index) for index, its in listed if its.strip() == serial.encode()), None)


class Transcript:
    """Sorts the lines that one run of rtl_ais writes."""

    def __init__(self) -> None:
        self.complaint: Reason | None = None
        """Set once it has said something that makes this run useless."""
        self._first_trouble = ""

    def take(self, lines: list[bytes]) -> tuple[list[bytes], bool]:
        """The sentences among the lines, and whether the lines prove that samples are flowing."""
        sentences, has_statistics = [], False
        for line in lines:
            if line.startswith(b"!"):
                sentences.append(line)
            elif _STATISTICS.match(line):
                has_statistics, self._first_trouble = True, ""
            else:
                self._note(line)
        return sentences, has_statistics or bool(sentences)

    def why_it_ended(self, status: int) -> Reason:
        how = f"exited with status {status}"
        if status < 0:
            how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        words = ": ".join(filter(None, [how, self._first_trouble]))
        return self.complaint or sdr_reasons.decoder_failed(words)

    def _note(self, line: bytes) -> None:
        known = (reason for words, reason in _COMPLAINTS.items() if line.startswith(words))
        self.complaint = self.complaint or next(known, None)
        if not self._first_trouble and _TROUBLE.search(line):
            self._first_trouble = line[:80].decode("ascii", errors="replace").strip()
