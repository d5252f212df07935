"""What became of one attempt to send, or to check a URL."""

from dataclasses import dataclass
from enum import StrEnum

from aismixer.config.alerts import AlertUrl
from aismixer.health import alert_reasons
from aismixer.health.condition import Reason


class Result(StrEnum):
    """How an attempt went. `child.py` gives all but the last."""

    SENT = "sent"
    VALID = "valid"
    INVALID = "invalid"
    UNRESOLVED = "unresolved"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    TIMED_OUT = "timed_out"
    TLS_FAILED = "tls_failed"
    LOGIN_REFUSED = "login_refused"
    MAIL_REFUSED = "mail_refused"
    HTTP_ERROR = "http_error"
    FAILED = "failed"
    CRASHED = "crashed"


_CHECK_HOST = "check that URL's host and port, and this machine's network"
_CHECK_LOGIN = "check that URL's user, password or token; write @ / ? # & in them as %40 and so on"
_CHECK_URL = "check that URL against Apprise's manual for its service"
_EXPLANATIONS = {
    Result.UNRESOLVED: ("its host name has no address", _CHECK_HOST),
    Result.REFUSED: ("nothing listens there", _CHECK_HOST),
    Result.UNREACHABLE: ("the connection failed", _CHECK_HOST),
    Result.TIMED_OUT: ("there was no answer in time", _CHECK_HOST),
    Result.TLS_FAILED: ("TLS failed", "check that URL's port, its certificate, and our clock"),
    Result.LOGIN_REFUSED: ("the server refuses the login", _CHECK_LOGIN),
    Result.MAIL_REFUSED: ("the server refuses the mail", "check that URL's addresses and mode"),
    Result.FAILED: ("Apprise could not deliver it", _CHECK_URL),
    Result.CRASHED: (
        "Apprise did not run to its end",
        "check that `apprise --version` works, and that this machine has memory to spare",
    ),
}


@dataclass(frozen=True)
class Outcome:
    """A result, with its HTTP status if it has one. It holds no text, so it can hold no secret."""

    result: Result
    status: int | None = None

    @property
    def is_good(self) -> bool:
        return self.result in (Result.SENT, Result.VALID)

    @property
    def is_rejection(self) -> bool:
        """Whether the service turned down this message, or one of its recipients.

        Some services answer 200, and put their refusal in the answer's body.
        """
        is_refused = self.result in (Result.MAIL_REFUSED, Result.FAILED)
        return is_refused or self.status in (200, 400, 403, 404, 413, 422)

    def reason(self, url: AlertUrl) -> Reason:
        """Explain a failed attempt, for health and the log."""
        if self.result is Result.INVALID:
            return alert_reasons.alert_url_invalid(url.label)
        if self.result is not Result.HTTP_ERROR:
            return alert_reasons.alert_not_sent(url.label, *_EXPLANATIONS[self.result])
        fix = _CHECK_LOGIN if self.status in (401, 403) else _CHECK_URL
        if self.status and (self.status >= 500 or self.status == 429):
            fix = "wait for that service, or ask its operator"
        answer = "refuses it" if self.status == 200 else f"answers {self.status}"
        return alert_reasons.alert_not_sent(url.label, f"the server {answer}", fix)
