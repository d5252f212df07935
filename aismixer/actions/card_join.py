"""Joins a hub with the code that came on the Pi image's card, as soon as the hub can be reached."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from aismixer.actions.joining import join
from aismixer.actions.protocol import ActionFailed, Actions
from aismixer.appliance import report
from aismixer.appliance.host import Host
from aismixer.appliance.joining import FACT, CardJoin
from aismixer.appliance.store import Store
from aismixer.backoff import backoff
from aismixer.config.editing import ConfigText
from aismixer.joining.code import JoinCode, pin_of
from aismixer.joining.station import JoinFailed
from aismixer.udpsec import keys

log = logging.getLogger(__name__)
_FIRST_WAIT, _LONGEST_WAIT = 2.0, 60.0
TRIES_BEFORE_REPORTING = 6
"""These take about a minute. A boot's first tries fail only because the network is not up yet."""
_UPLINK_KEYS = ("type", "host", "port", "station_id", "remote_public_key")


def join_from_card(
    actions: Actions, source: Path, store: Store, host: Host, sleep: Callable[[float], None]
) -> None:
    """Keep trying the card's code, until it has worked or has been refused for good.

    If this is interrupted, it can safely be run again.
    """

    def record(state: CardJoin) -> None:
        state.save(store.current)
        report.change_facts(source, {FACT: state.status}, host)

    waiting = CardJoin.load(store.current)
    if not (waiting and waiting.code):
        return
    code, last_reason = JoinCode.parse(waiting.code), ""
    for tries, wait in enumerate(backoff(_FIRST_WAIT, _LONGEST_WAIT), 1):
        try:
            name, saved = join(actions, code)
        except (JoinFailed, ActionFailed) as error:
            reason = str(error)
            if isinstance(error, JoinFailed) and not error.is_temporary:
                log.error("the card's join code is refused: %s", reason)
                record(CardJoin(f"REFUSED: {reason}."))
                return
        else:
            log.info("this station has joined %s as '%s'", code.host, name)
            if saved.not_applied:
                log.warning("the uplink is not in force yet: %s", saved.not_applied)
            status = f"JOINED {code.host} as '{name}'."
            record(CardJoin(status, uplink=_uplink_to(code, actions.settings().text)))
            return
        if reason != last_reason:
            log.warning("the card's join code will be tried again: %s", last_reason := reason)
        if tries == TRIES_BEFORE_REPORTING:  # Only once a boot, to spare the card.
            record(replace(waiting, status=f"WAITING, and still trying: {reason}."))
        sleep(wait)


def _uplink_to(code: JoinCode, config: str) -> dict[str, str] | None:
    """Find the forwarder that joining has added to the config."""
    for entry in ConfigText(config).entries("forwarders"):
        uplink = {key: str(entry.get(key)) for key in _UPLINK_KEYS}
        try:
            if pin_of(keys.parse_public(uplink["remote_public_key"].encode())) == code.pin:
                return {**uplink, "host": code.host, "port": str(code.port)}
        except ValueError:
            continue  # It has no key, or names a file.
    return None
