"""A station's side of joining: it enrols its public key, and then adds the uplink to its config."""

import socket
import ssl
from typing import NamedTuple

from aismixer.config.editing import ConfigText
from aismixer.config.endpoints import host_and_port
from aismixer.joining.code import JoinCode, pin_of
from aismixer.joining.wire import MAX_LINE, JoinRequest, Refusal, parse_answer
from aismixer.net.pinned_tls import peer_key
from aismixer.net.sockets import describe
from aismixer.udpsec import keys

TIMEOUT = 30.0
_ASK_AGAIN = "ask the hub's operator for a new one"
_REFUSALS = {
    Refusal.UNKNOWN: f"the hub does not know this code, or has cancelled it; {_ASK_AGAIN}",
    Refusal.EXPIRED: f"this code has expired; {_ASK_AGAIN}",
    Refusal.USED: f"this code has already been used; {_ASK_AGAIN}",
    Refusal.NAME_TAKEN: "the hub already has another station of this name; tell its operator",
    Refusal.TOO_MANY_GUESSES: "the hub has had too many wrong codes; try again in a minute",
    Refusal.CANNOT_SAVE: "the hub cannot save this station's key; its log says why",
}


class JoinFailed(Exception):
    """Joining has failed. If that `is_temporary`, the same code is worth trying again."""

    def __init__(self, words: str, *, is_temporary: bool = False) -> None:
        super().__init__(words)
        self.is_temporary = is_temporary


class Enrolled(NamedTuple):
    """What a station needs to know of the hub that has authorised it."""

    name: str
    host: str
    port: int
    hub_key: bytes


def enrol(code: JoinCode, own_key: bytes) -> Enrolled:
    """Have the hub authorise this key. It is safe to repeat with the same code and key.

    This blocks, and raises JoinFailed.
    """
    address = host_and_port(code.host, code.port)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # The code pins the key.
    try:
        with (
            socket.create_connection((code.host, code.port), TIMEOUT) as sock,
            context.wrap_socket(sock) as hub,
        ):
            hub_key = peer_key(hub)
            if hub_key is None or pin_of(hub_key) != code.pin:
                raise JoinFailed(f"{address} is not the hub that made this code; {_ASK_AGAIN}")
            hub.sendall(JoinRequest(code.secret, own_key).as_line())
            with hub.makefile("rb") as answers:
                outcome = parse_answer(answers.readline(MAX_LINE))
    except (OSError, ValueError) as error:
        why = describe(error) if isinstance(error, OSError) else "it gave no answer"
        fix = "check this machine's network, and that the hub has uplink_inputs on that port"
        raise JoinFailed(
            f"cannot reach the hub at {address}: {why}; {fix}", is_temporary=True
        ) from None
    if isinstance(outcome, Refusal):
        is_temporary = outcome in (Refusal.TOO_MANY_GUESSES, Refusal.CANNOT_SAVE)
        raise JoinFailed(_REFUSALS[outcome], is_temporary=is_temporary)
    return Enrolled(outcome, code.host, code.port, hub_key)


def with_uplink(config: ConfigText, enrolled: Enrolled) -> ConfigText:
    """Add an uplink to this hub, or update a forwarder that goes there. Raises CannotEdit."""
    forwarders, hub_key = config.entries("forwarders"), keys.as_text(enrolled.hub_key)
    uplink: dict[str, str | int] = {
        "type": "uplink",
        "host": enrolled.host,
        "port": enrolled.port,
        "station_id": enrolled.name,
        "remote_public_key": hub_key,
    }
    address = enrolled.host, str(enrolled.port)
    for index, entry in enumerate(forwarders):
        is_same_address = (entry.get("host"), entry.get("port")) == address
        is_same_hub = entry.get("remote_public_key") == hub_key or is_same_address
        if entry.get("type") in ("uplink", "udpsec") and is_same_hub:
            if isinstance(entry.get("host"), list):  # It has fallback hubs, which are to stay.
                del uplink["host"], uplink["port"]
            return config.with_entry_changed("forwarders", index, {**uplink, "paused": None})
    new_id = config.unused_id("forwarders", "hub")
    return config.with_new_entry("forwarders", {"id": new_id, **uplink})
