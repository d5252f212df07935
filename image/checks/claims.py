"""Prints each claim with its result. Boots are slow, so a scenario goes on after a failure."""

import time

STARTED = time.monotonic()
FAILURES = []


def say(words):
    print(f"{time.monotonic() - STARTED:4.0f} s  {words}", flush=True)


def check(claim, holds, seen=""):
    say(f"{'ok' if holds else 'FAILED'}  {claim}")
    if not holds:
        print(seen, flush=True)
        FAILURES.append(claim)


def same(claim, seen, wanted):
    check(claim, seen == wanted, f"wanted {wanted!r}\nbut saw {seen!r}")


def has(claim, text, *parts):
    check(claim, all(part in text for part in parts), f"wanted {parts}\nin {text}")
