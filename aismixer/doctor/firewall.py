"""Checks that the kernel's firewall rules match the config, and reports what they have dropped."""

import os
from collections.abc import Iterator
from pathlib import Path

from aismixer.config import service_account
from aismixer.config.load import Setup
from aismixer.doctor.finding import Finding, fault, note, ok
from aismixer.system.firewall import kernel, rules
from aismixer.text import counted

_RELOAD = "sudo systemctl reload aismixer"


def check_firewall(setup: Setup) -> Iterator[Finding]:
    if service_account(Path(setup.config.place().file)) is None:
        return  # Only the installed service has rules.
    record = kernel.last_loaded()
    if record is None:
        if rules.guards(setup.listeners):
            fix = f"unless /etc/default/aismixer turns it off: {_RELOAD}"
            yield note("the firewall is not in force, so the mixer alone enforces allow_from", fix)
    elif not record.matches(setup.listeners):
        yield fault("the firewall does not match the config's ports and allow_from", _RELOAD)
    elif os.geteuid() != 0:
        yield note("cannot see the firewall's rules", "run this with sudo")
    else:
        try:
            yield from _check_loaded_table(record)
        except kernel.FirewallError as error:
            yield fault(f"cannot read the firewall: {error}", "see `sudo nft list ruleset`")


def _check_loaded_table(record: kernel.Record) -> Iterator[Finding]:
    listing = kernel.listing()
    if listing != record.listing:
        what = "has been changed" if listing else "is not loaded"
        yield fault(f"the firewall's table {what}", _RELOAD)
        return
    drops = kernel.drops()
    text = "the firewall matches the config"
    if record.default_deny:
        text += f", and has dropped {counted(drops.pop(rules.EVERYTHING_ELSE), 'packet')} elsewhere"
    yield ok(text)
    for port, packets in drops.items():
        if packets:
            yield note(
                f"the firewall has dropped {counted(packets, 'packet')} sent to {port}",
                "if the sender is one of yours, add its address to allow_from",
            )
