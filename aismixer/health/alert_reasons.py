"""The reasons that only alerts give. The rules of `reasons.py` hold here too.

A URL is a secret, so it goes by a `label` such as "line 2 (mailto)".
"""

from aismixer.health.condition import Reason
from aismixer.text import counted

HELD_BACK = Reason(
    "alerts_held_back",
    "many have been sent lately, so the next one waits for up to 5 min",
    "repair what keeps failing, or raise alerts.after",
)


def watching(urls: int, open_alerts: int) -> Reason:
    return Reason("working", f"{counted(urls, 'URL')}, {counted(open_alerts, 'open alert')}")


def standing_by(urls: int) -> Reason:
    return Reason("working", f"{counted(urls, 'URL')}; another hub sends the cluster's alerts")


def alert_url_invalid(label: str) -> Reason:
    fix = "correct that line of urls_file by Apprise's manual for its service, and reload"
    return Reason("alert_url_invalid", f"Apprise does not accept the URL on {label}", fix)


def alert_not_sent(label: str, cause: str, fix: str) -> Reason:
    return Reason("alert_not_sent", f"cannot send to the URL on {label}: {cause}", fix)


def with_backlog(failure: Reason, waiting: int, other_labels: str) -> Reason:
    backlog = f"; {counted(waiting, 'message')} waiting" if waiting else ""
    others = f"; also failing: {other_labels}" if other_labels else ""
    return failure._replace(text=failure.text + backlog + others)


def alerts_dropped(count: int) -> Reason:
    fix = "`sudo aismixer alerts test` tries each URL; this clears a minute after the last drop"
    return Reason("alerts_dropped", f"{counted(count, 'alert')} dropped in the last minute", fix)


def alerts_unsaved(path: str, error: str) -> Reason:
    text = f"cannot keep {path}: {error}; alerts are still sent, but a restart may repeat them"
    fix = "check that state_dir is writable, has room, and is this mixer's alone"
    return Reason("alerts_unsaved", text, fix)
