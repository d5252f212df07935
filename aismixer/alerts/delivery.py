"""Makes one attempt, in a child process. The event loop waits for neither its start nor its end."""

import json
import subprocess
import sys
from pathlib import Path

from aismixer.alerts.markup import shows_text_as_it_is
from aismixer.alerts.notices import Notice
from aismixer.alerts.outcomes import Outcome, Result
from aismixer.config.alerts import AlertUrl
from aismixer.jsonform import from_json, to_json
from aismixer.net.threads import in_thread

TIMEOUT = 60.0
"""Apprise takes many seconds just to load on a small Raspberry Pi."""
COMMAND = (sys.executable, "-P", str(Path(__file__).with_name("child.py")))


async def deliver(url: AlertUrl, notice: Notice | None) -> Outcome:
    """Send the notice. Without one, only check the URL. Cancelling this ends the child."""
    request = to_json({"url": url.secret, "message": notice and message_for(url, notice)})
    try:
        child = await in_thread(_start)
    except OSError:
        return Outcome(Result.CRASHED)
    try:
        return await in_thread(lambda: _ask(child, request))
    finally:
        child.kill()


def message_for(url: AlertUrl, notice: Notice) -> dict[str, str]:
    body = notice.body if shows_text_as_it_is(url) else notice.inert_body
    return {"title": notice.title, "body": body, "notify_type": notice.tone}


def _start() -> subprocess.Popen[bytes]:
    """Its standard error is discarded, since a traceback could quote the URL."""
    pipe = subprocess.PIPE
    return subprocess.Popen(COMMAND, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


def _ask(child: subprocess.Popen[bytes], request: bytes) -> Outcome:
    with child:
        try:
            answer, _ = child.communicate(request, TIMEOUT)
            return from_json(Outcome, json.loads(answer))
        except subprocess.TimeoutExpired:
            child.kill()
            return Outcome(Result.TIMED_OUT)
        except (KeyError, TypeError, ValueError):
            return Outcome(Result.CRASHED)
