"""The reasons that health can give, each with its code, its words and its fix.

This file has the general ones. Each narrower subject has a file `*_reasons.py` beside it.

A code is released: once given out, it keeps its name and its meaning. Arguments named `error` are
the operating system's own words. docs/reference/health-codes.md lists the codes.
"""

import errno

from aismixer.health.condition import Reason, State
from aismixer.text import age, counted

STARTING = Reason("starting")
WORKING = Reason("working")


def joined(first: Reason, second: Reason | None) -> Reason:
    """Two reasons at once. The first supplies the code and the fix."""
    return first._replace(text=f"{first.text}; {second.text}") if second else first


# Sources


def from_source(source: str, reason: Reason) -> Reason:
    return reason._replace(text=f"from {source}, {reason.text}")


def source_stopped(source: str, rate: int) -> Reason:
    text = f"{source} was sending about {rate:,} a minute, and has stopped"
    fix = "check that sender and its antenna; if it was meant to stop, reload to clear this"
    return Reason("source_stopped", text, fix)


def port_hopping(ip: str) -> Reason:
    text = f"{ip} sends each line from a new port, so its multipart messages are lost"
    fix = "set 'peers: by_address' on this input"
    return Reason("port_hopping", f"{text}; {fix}", fix)


# Names and connections

_CHECK_DNS = "check the host's spelling, then this machine's network and /etc/resolv.conf"
_CHECK_PEER = "check its host and port, the far end, and this machine's network"


def resolving(host: str) -> Reason:
    return Reason("resolving", f"resolving {host}")


def cannot_resolve(host: str, error: str) -> Reason:
    return Reason("cannot_resolve", f"cannot resolve {host}: {error}", _CHECK_DNS)


def dns_silent(host: str) -> Reason:
    return cannot_resolve(host, "DNS does not answer")


def host_moved(host: str, old: str, new: str) -> Reason:
    return Reason("host_moved", f"{host} has moved from {old} to {new}")


def connecting(address: str) -> Reason:
    return Reason("connecting", f"connecting to {address}")


def cannot_connect(address: str, error: str) -> Reason:
    return Reason("cannot_connect", f"cannot connect to {address}: {error}", _CHECK_PEER)


def connection_lost(address: str, error: str) -> Reason:
    return Reason("connection_lost", f"lost the connection to {address}: {error}", _CHECK_PEER)


def own_address_lost(address: str, own_ip: str) -> Reason:
    return connection_lost(address, f"this machine no longer has the address {own_ip}")


def nothing_listens(address: str) -> Reason:
    fix = "start the program at the far end, or correct the host and port"
    return Reason("nothing_listens", f"nothing listens at {address}", fix)


def cannot_send(address: str, error: str, source_ip: str | None = None) -> Reason:
    source = f" from {source_ip}" if source_ip else ""
    return Reason("cannot_send", f"cannot send to {address}{source}: {error}", _CHECK_PEER)


def certificate_refused(address: str, error: str) -> Reason:
    fix = "check that host is the name in its certificate, our clock, and ca_file"
    return Reason("certificate_refused", f"cannot trust {address}: {error}", fix)


def cannot_join(group: str, interface: str | None, error: str) -> Reason:
    where = f" on {interface}" if interface else ""
    fix = "bring that network up, or name the right one as this input's interface"
    return Reason("cannot_join", f"cannot join the group {group}{where}: {error}", fix)


def cannot_listen(address: str, error: str, code: int | None, port: int) -> Reason:
    """`code` is the error's number."""
    find_holder = f"sudo ss -lnp sport = {port}"
    fix = {
        errno.EADDRINUSE: f"stop what holds it ({find_holder}), or change listen_port",
        errno.EACCES: "use a port above 1023",
    }.get(code or 0, "check listen_ip")
    return Reason("cannot_listen", f"cannot listen on {address}: {error}", fix)


def port_not_shared(address: str, port: int) -> Reason:
    text = f"cannot listen on {address}: another program has that port, and does not share it"
    fix = f"have that program (sudo ss -lnp sport = {port}) set SO_REUSEADDR, or send us a copy"
    return Reason("cannot_listen", text, fix)


def cannot_accept(error: str) -> Reason:
    fix = "look for clients that hold many connections, and narrow allow_from"
    return Reason("cannot_accept", f"cannot accept connections: {error}", fix)


# Inputs

_CHECK_SENDER = "if ships are near, check that the receiver sends to this address and port"
CHECK_ANTENNA = "if ships are near, check the antenna and its cable"

NOTHING_HEARD_YET = Reason("nothing_heard", "nothing heard yet", _CHECK_SENDER)
NOTHING_HEARD_LATELY = Reason("nothing_heard", "nothing heard lately", _CHECK_SENDER)
ITS_FEEDER_IS_DOWN = Reason("its_feeder_down", "its feeder is down")
ITS_RECEIVER_HEARS_NO_SHIPS = Reason("no_ships", "its receiver hears no ships")
CONNECTED_RECEIVER_HEARS_NO_SHIPS = Reason("no_ships", "connected, and the receiver hears no ships")
ONLY_GPS = Reason(
    "only_gps",
    "only GPS or other NMEA is arriving, and no AIS",
    "check that this port is the AIS receiver's, and that its AIS output is on",
)
NO_SENDER = Reason("no_sender", "no sender is connected")
NO_STATION_SENDING = Reason("no_station_sending", "no station is sending")


def nothing_heard_in_group(interfaces: str) -> Reason:
    fix = "if ships are near, check the sender's group and port, and that it is on that network"
    return Reason("nothing_heard", f"joined on {interfaces}, and nothing heard lately", fix)


def silent_too_long(limit: float) -> Reason:
    text = f"no message within {age(limit)}, which is its expect_within"
    return Reason("silent_too_long", text, "check the sender, its antenna, and the way from it")


def senders_hear_no_ships(count: int) -> Reason:
    return Reason("no_ships", f"{counted(count, 'sender')} connected, hearing no ships")


def connected_but_no_ais(has_greeting: bool) -> Reason:
    """For a source that we dial. gpsd and commercial feeds send no AIS until they are greeted."""
    gpsd = """greeting: '?WATCH={"enable":true,"nmea":true};'"""
    fix = f"give it the login that the feed asks for as greeting_file, or for gpsd, {gpsd}"
    if has_greeting:
        fix = "check the greeting against what the source asks for; `debug: true` logs its answer"
    return Reason("no_ais_from_source", "connected, but what it sends is not AIS", fix)


def sender_denied(ip: str) -> Reason:
    fix = "add that address to the input's allow_from, and reload"
    return Reason("sender_denied", f"{ip} sends, but is not in allow_from", fix)


# Feeders

_CHECK_FEEDER = "check the receiver, then `systemctl status 'aismixer-feeder*'`"

FEEDER_STOPPED = Reason("feeder_down", "it was stopped", _CHECK_FEEDER)
FEEDER_NEVER_REPORTED = Reason(
    "feeder_silent", "it is configured, but has never reported", _CHECK_FEEDER
)


def feeder_says(state: State, words: str) -> Reason:
    """A feeder reports only a state and words, so the code and the fix follow from the state."""
    if state is State.DOWN:
        return Reason("feeder_down", words, _CHECK_FEEDER)
    if state is State.QUIET:
        fix = f"{CHECK_ANTENNA}, and that the feeder reads the AIS receiver's port"
        return Reason("feeder_quiet", words, fix)
    return (STARTING if state is State.STARTING else WORKING)._replace(text=words)


def feeder_losing(words: str) -> Reason:
    return Reason("feeder_losing", words, _CHECK_FEEDER)


def feeder_silent(last_complaint: Reason | None) -> Reason:
    clue = f"; it last said: {last_complaint.text}" if last_complaint else ""
    return Reason("feeder_silent", f"it has stopped reporting{clue}", _CHECK_FEEDER)


# Destinations

CONNECTED = Reason("working", "connected")
HUB_SILENT = Reason("hub_silent", "the hub has stopped answering", _CHECK_PEER)
WRONG_HUB_KEY = Reason(
    "wrong_hub_key",
    "the hub answers with another key than remote_public_key",
    "set remote_public_key to what `sudo aismixer keys show` prints on the hub",
)


def nothing_to_send(link: Reason) -> Reason:
    """For a destination that has had no traffic lately. `link` tells how its link is."""
    idle = Reason("nothing_to_send") if link.code == WORKING.code else link
    return idle._replace(text=", ".join(filter(None, [link.text, "nothing to send"])))


def clients_connected(count: int, stalled: str | None) -> Reason:
    """`stalled` is the address of a client that was cut off lately."""
    text = f"{counted(count, 'client')} connected"
    cut_off = Reason("client_stalled", f"{stalled} stalled, and was cut off") if stalled else None
    return (Reason("working", text) if count else Reason("no_client", text)).with_remark(cut_off)


def secure_session(remark: Reason | None) -> Reason:
    return Reason("working", "secure session").with_remark(remark)


def hub_unresolved(host: str) -> Reason:
    return Reason("cannot_resolve", f"{host} is not resolved yet", _CHECK_DNS)


def no_answer_from_hub(station: str, clock_is_synchronised: bool | None) -> Reason:
    clock = {
        True: "our clock is synchronised",
        False: "our clock is NOT synchronised, and must be within 30 s of the hub's",
        None: "our clock may not be synchronised",
    }[clock_is_synchronised]
    text = f"no answer from the hub ({clock}); is '{station}' authorised there, and the port open?"
    return Reason("no_answer_from_hub", text, _CHECK_PEER)


def http_refused(status: int, phrase: str) -> Reason:
    """For an answer that trying again will not change."""
    fix = "check token_file" if status in (401, 403) else "check the url and the format"
    return Reason("http_refused", f"the server answers {status} {phrase}".strip(), fix)


def http_failing(status: int, phrase: str) -> Reason:
    """For an answer that says to try again later."""
    text = f"the server answers {status} {phrase}".strip()
    return Reason("http_failing", text, "ask its operator; we keep trying")


def lossy_link(unanswered: int, pings: int) -> Reason:
    text = f"the link is losing packets: {unanswered} of the last {pings} pings had no answer"
    return Reason("lossy_link", text, "check this machine's link, and the hub's")
