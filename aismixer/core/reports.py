"""How one process tells another about its inputs: a feeder its mixer, a station its hub."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from aismixer.core.condition import State
from aismixer.core.nmea import checksum_is_right, with_checksum
from aismixer.core.text import printable

RETIRED = "retired"
"""The last word of a feeder that is no longer configured."""
MAX_REPORTS = 6
MAX_STATUS_BYTES = 1000
_MAX_NAME, _MAX_REASON = 64, 120

_REPORT = re.compile(rb"\$PAMXS,([^,*]{1,200}),([a-z]{1,16}),([^*]{0,400})\*[0-9A-Fa-f]{2}")
_RESERVED = re.compile(r"[^ -~]|[!$*\\]")


class Report(NamedTuple):
    name: str
    state: str
    reason: str

    def shortened(self) -> "Report":
        return Report(self.name[:_MAX_NAME], self.state[:16], self.reason[:_MAX_REASON])

    def as_sentence(self) -> bytes:
        fields = (_RESERVED.sub("?", field).replace(",", ";") for field in self.shortened())
        return f"${with_checksum('PAMXS,' + ','.join(fields))}\r\n".encode()


def parse_sentence(data: bytes) -> Report | None:
    match = _REPORT.fullmatch(data.strip())
    if match is None or not checksum_is_right(match[0]):
        return None
    return Report(*(field.decode(errors="replace") for field in match.groups())).shortened()


def as_status(reports: Iterable[Report]) -> list[dict[str, str]]:
    """A ping's `status`. It must fit one packet, so what is down comes first."""
    known = [report for report in reports if report.state != State.STARTING]
    known.sort(key=lambda report: report.state != State.DOWN)
    status = [report.shortened()._asdict() for report in known[:MAX_REPORTS]]
    while status[1:] and len(json.dumps(status)) > MAX_STATUS_BYTES:
        status.pop()
    return status


def parse_status(status: object) -> list[Report]:
    """Whatever is well formed in a ping's `status`."""
    entries = status[: 2 * MAX_REPORTS] if isinstance(status, list) else []
    rows = [[e.get(key, "") for key in Report._fields] for e in entries if isinstance(e, dict)]
    reports = [Report(*row) for row in rows if all(isinstance(x, str) for x in row)]
    # JSON can spell half a surrogate pair, which no page or log could encode.
    return [Report(*map(printable, report.shortened())).shortened() for report in reports]
