"""The short-lived process that runs Apprise, which is large and blocks.

It reads one request as JSON from standard input, so that the URL is in no list of processes, and
writes one outcome. Apprise's own messages quote URLs, so none of its words are passed on: an
outcome is one of our own names, and perhaps a number. It is run by its path, and imports nothing
else of aismixer.
"""

import json
import logging
import re
import signal
import smtplib
import socket
import ssl
import sys
from contextlib import redirect_stdout
from typing import Any

_LONGEST_LIFE = 120
"""The child ends itself after this many seconds, in case its mixer has been killed meanwhile."""

# The most telling kind of error comes first. The names are those of `outcomes.Result`.
_RESULTS: list[tuple[type[BaseException], str]] = [
    (smtplib.SMTPAuthenticationError, "login_refused"),
    (ssl.SSLError, "tls_failed"),
    (socket.gaierror, "unresolved"),
    (ConnectionRefusedError, "refused"),
    (TimeoutError, "timed_out"),
    (smtplib.SMTPServerDisconnected, "unreachable"),
    (smtplib.SMTPException, "mail_refused"),
    (OSError, "unreachable"),
]


class FailureRecorder(logging.Handler):
    """Finds out why Apprise has failed.

    Apprise returns only True or False. But it logs from within its `except` blocks, where a log
    handler can see the exception.
    """

    def __init__(self) -> None:
        super().__init__()
        self.errors: list[BaseException] = []
        self.status: int | None = None

    def emit(self, record: logging.LogRecord) -> None:
        error = sys.exception()
        while error and error not in self.errors:
            self.errors.append(error)
            error = error.__cause__ or error.__context__
        if record.levelno >= logging.WARNING:
            found = re.search(r"error=([1-5]\d\d)\b", record.getMessage())
            self.status = int(found[1]) if found else self.status

    def outcome(self) -> dict[str, Any]:
        if self.status:
            return {"result": "http_error", "status": self.status}
        found = (name for kind, name in _RESULTS for each in self.errors if isinstance(each, kind))
        return {"result": next(found, "failed"), "status": None}


def attempt(url: str, message: dict[str, str] | None) -> dict[str, Any]:
    """Send the message. Without one, only check the URL."""
    import apprise

    # Without these masks, messages would have their readers fetch Apprise's icons from the web.
    asset = apprise.AppriseAsset(async_mode=False, image_url_mask="", image_url_logo="")
    service = apprise.Apprise.instantiate(url, asset=asset)
    if service is None:
        return {"result": "invalid", "status": None}
    if message is None:
        return {"result": "valid", "status": None}
    # Apprise waits only 4 s. On a slow link, a message that had arrived would be sent again.
    service.socket_connect_timeout = max(service.socket_connect_timeout, 10)
    service.socket_read_timeout = max(service.socket_read_timeout, 20)
    recorder, logger = FailureRecorder(), logging.getLogger("apprise")
    logger.handlers = [recorder]
    logger.setLevel(logging.DEBUG)
    notifier: Any = apprise.Apprise(service, asset=asset)
    is_sent = notifier.notify(**message, body_format="text")
    # Apprise 1.2 takes the "ok" of a Slack webhook for a failure, so each alert would be repeated.
    is_slack_webhook = service.service_name == "Slack" and not getattr(service, "access_token", 0)
    if is_sent or (is_slack_webhook and recorder.status == 200):
        return {"result": "sent", "status": None}
    return recorder.outcome()


def main() -> None:
    # A stop signals the whole group. The mixer lets a message that is under way finish first.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    signal.alarm(_LONGEST_LIFE)
    with redirect_stdout(sys.stderr):
        outcome = attempt(**json.load(sys.stdin))
    print(json.dumps(outcome))


if __name__ == "__main__":
    main()
