"""The reasons that health can give, each with its code, its words and its fix.

A feature that a simple station does not load has its own in a file `*_reasons.py` beside this one.

A code is released: once given out, it keeps its name and its meaning. Arguments named `error` are
the operating system's own words. docs/reference/health-codes.md lists the codes.
"""

import errno
from collections import Counter
from collections.abc import Iterable

from aismixer.health.condition import InputStatus, Reason, State
from aismixer.health.drop_words import words_for
from aismixer.health.drops import Drop
from aismixer.text import age, byte_size, counted

STARTING = Reason("starting")
WORKING = Reason("working")


def joined(first: Reason, second: Reason | None) -> Reason:
    """Two reasons at once. The first supplies the code and the fix."""
    return first._replace(text=f"{first.text}; {second.text}") if second else first


# Losses. The code of a loss is the name of its commonest drop.

_SEND_LESS = "speed up its link or the program there, or send it less with a filter"
_WAS_DOWN = "see its last outage; this clears a minute after the last loss"
_LOSSES = {
    Drop.KERNEL: (
        "the kernel dropped them, as we are overloaded",
        "raise net.core.rmem_max to 4194304, and look for a flood in `aismixerctl`",
    ),
    Drop.NO_ROUTE: (
        "they match no route",
        "include the source in a zone that has a route; `aismixerctl` lists the sources",
    ),
    Drop.TOO_MANY_CLIENTS: (
        "connections were turned away, as the port is full",
        "look for clients that hold many connections, and narrow allow_from",
    ),
    Drop.STALE_DATA: ("a station's clock has jumped", "turn on NTP at both ends"),
    Drop.BUFFER_FULL: ("the far end reads too slowly", _SEND_LESS),
    Drop.SEND_BUFFER_FULL: ("the link is too slow", _SEND_LESS),
    Drop.CONNECTION_LOST: (
        "the connection ended before the far end took them",
        "check that the program there keeps reading, and check its link",
    ),
    Drop.NOT_CONNECTED: ("there was no connection", _WAS_DOWN),
    Drop.REFUSED: ("nothing listened at the far end", _WAS_DOWN),
    Drop.UNREACHABLE: ("the far end could not be reached", _WAS_DOWN),
    Drop.UNRESOLVED: ("its host name had no address", _WAS_DOWN),
    Drop.TOO_OLD: (
        "they waited for longer than max_age",
        "if the link was not down, speed it up or send it less with a filter",
    ),
    Drop.BACKLOG_FULL: ("too many were waiting for the link", _WAS_DOWN),
    Drop.REJECTED: ("the far end rejected them", "see why in its last outage, or in its own log"),
    Drop.NOT_RECORDED: (
        "the disk did not take them in time",
        "see its last outage, or use a faster disk",
    ),
    Drop.SPOOL_FULL: (
        "the spool is full, so the oldest have gone",
        "bring the link back, or raise spool.max_size if the disk has room",
    ),
    Drop.SPOOL_DAMAGED: (
        "the spool's file was damaged or removed",
        "check the disk, and the kernel's log for its errors",
    ),
    Drop.TOO_LARGE: ("they do not fit a packet", "find the source of such long sentences"),
}


def losing(lost: Counter[Drop]) -> Reason:
    ((commonest, _),) = lost.most_common(1)
    cause, fix = _LOSSES[commonest]
    return Reason(commonest.value, f"lost {lost.total():,} in the last minute: {cause}", fix)


def _in_words(drops: Iterable[Drop]) -> str:
    return ", or ".join(map(words_for, drops))


def damaged(drops: Counter[Drop]) -> Reason:
    kinds = _in_words(drop for drop, _ in drops.most_common())
    text = f"{drops.total():,} arrived damaged in the last minute: {kinds}"
    fix = "check the receiver's cable, baud rate and network link; `debug: true` logs what arrives"
    return Reason("damaged_input", text, fix)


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

NOTHING_HEARD_YET = Reason("nothing_heard", "nothing heard yet", _CHECK_SENDER)
NOTHING_HEARD_LATELY = Reason("nothing_heard", "nothing heard lately", _CHECK_SENDER)
ITS_FEEDER_IS_DOWN = Reason("its_feeder_down", "its feeder is down")
ITS_RECEIVER_HEARS_NO_SHIPS = Reason("no_ships", "its receiver hears no ships")
CONNECTED_RECEIVER_HEARS_NO_SHIPS = Reason("no_ships", "connected, and the receiver hears no ships")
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


def all_dropped(drops: Iterable[Drop]) -> Reason:
    text = f"data arrives, but all is dropped: {_in_words(sorted(drops))}"
    return Reason(
        "all_dropped", text, "set the sender to AIS NMEA; `debug: true` logs what arrives"
    )


def flooded(rate: float, drops: Iterable[Drop]) -> Reason:
    text = f"flooded: {rate:,.0f} a second are dropped: {_in_words(sorted(drops))}"
    return Reason("flooded", text, "find the sender, and narrow allow_from")


# Serial ports. A feeder's report has no field for a fix, so these texts carry a short one.

_CHECK_ANTENNA = "if ships are near, check the antenna and its cable"

RECEIVER_HEARS_NO_SHIPS = Reason(
    "no_ships", "the receiver is attached, and hears no ships", _CHECK_ANTENNA
)
ONLY_GPS = Reason(
    "only_gps",
    "only GPS or other NMEA is arriving, and no AIS",
    "check that this port is the AIS receiver's, and that its AIS output is on",
)


def receiving_at(baud: int) -> Reason:
    return Reason("working", f"{baud} baud")


def garbage(baud: int | None) -> Reason:
    """`baud` is None while the rate is still being searched for."""
    if baud is None:
        rate, fix = "the baud rates tried", "check the wiring, and swap the pair of an RS-422 link"
    else:
        rate, fix = f"{baud} baud", "check baudrate and the wiring"
    return Reason("garbage", f"only garbage is arriving at {rate}; {fix}", fix)


def port_missing(port: str) -> Reason:
    text = f"{port} is missing; waiting for the receiver to be plugged in"
    fix = "plug the receiver in, or pick its name from `ls /dev/serial/by-id`"
    return Reason("port_missing", text, fix)


def port_hidden(port: str) -> Reason:
    text = f"this service's sandbox hides {port}, so only a feeder can read it"
    fix = "remove it from serial_inputs, name it as feeder.input.port, and reload"
    return Reason("port_hidden", text, fix)


def port_busy(port: str) -> Reason:
    text = f"{port} is busy: another program has it, such as gpsd or a feeder"
    return Reason("port_busy", text, "stop that program; `sudo aismixer doctor` names it")


def port_forbidden(port: str) -> Reason:
    fix = "add this user to the group dialout"
    return Reason("port_forbidden", f"no permission to open {port}; {fix}", fix)


def port_unusable(port: str, error: str) -> Reason:
    text = f"cannot use {port} as a serial port: {error}"
    return Reason("port_unusable", text, "check the port's path and its settings")


def port_does_not_open(port: str) -> Reason:
    return Reason("port_unusable", f"{port} does not open", "unplug the receiver, and plug it in")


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
        fix = f"{_CHECK_ANTENNA}, and that the feeder reads the AIS receiver's port"
        return Reason("feeder_quiet", words, fix)
    return (STARTING if state is State.STARTING else WORKING)._replace(text=words)


def feeder_losing(words: str) -> Reason:
    return Reason("feeder_losing", words, _CHECK_FEEDER)


def feeder_silent(last_complaint: Reason | None) -> Reason:
    clue = f"; it last said: {last_complaint.text}" if last_complaint else ""
    return Reason("feeder_silent", f"it has stopped reporting{clue}", _CHECK_FEEDER)


# Stations, as their hub sees them

CHECK_STATION = "run `sudo aismixer doctor` on that station"
FIXES_FOR_REFUSALS = {
    Drop.CLOCK: "turn on NTP at both ends",
    Drop.WRONG_STATION: "set station_id on that station to the name that it has here",
    Drop.WRONG_VERSION: "upgrade aismixer at the end that has the older one",
    Drop.BAD_SIGNATURE: "revoke the name, and authorise the station's present key",
}

STATION_AWAITED = Reason("station_not_connected", "it has not connected yet")
STATION_NEVER_CONNECTED = STATION_AWAITED._replace(fix=CHECK_STATION)
STATION_SILENT = Reason(
    "station_silent", "it has gone silent; check its power and its link", CHECK_STATION
)
STATION_HEARS_NO_SHIPS = Reason("no_ships", "connected, and hears no ships")


def station_refused(drop: Drop, detail: str) -> Reason:
    fix = FIXES_FOR_REFUSALS.get(drop, CHECK_STATION)
    return Reason("station_refused", f"refused: {detail or drop}", fix)


def station_input_down(status: InputStatus) -> Reason:
    text = f"connected, but its input {status.name} is down: {status.reason}"
    return Reason("station_input_down", text, CHECK_STATION)


def station_losing(status: InputStatus) -> Reason:
    text = f"its input {status.name} needs a look: {status.loss}"
    return Reason("station_losing", text, CHECK_STATION)


def station_moved(old_ip: str, new_ip: str) -> Reason:
    return Reason("station_moved", f"its address has changed from {old_ip} to {new_ip}")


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


# The archive, and the disk

_MAKE_ROOM = "make room on that disk, or lower archive.max_size"
_CHECK_DISK = "check the disk, and the kernel's log for its errors"
DISK_LOW = Reason("disk_low", "the disk is nearly full, so it has stopped growing", _MAKE_ROOM)
TIME_UNCERTAIN = Reason(
    "time_uncertain",
    "the clock is not known to be right, so times are marked as uncertain",
    "turn on NTP; times since this boot are then corrected",
)


def archive_holds(size: int) -> Reason:
    return Reason("working", f"{byte_size(size)} on disk")


def later_format(words: str) -> Reason:
    return Reason("later_format", words, "upgrade aismixer, or move those files elsewhere")


def later_files(count: int) -> Reason:
    return later_format(f"{counted(count, 'file')} of a later version left alone")


def files_set_aside(count: int, folder: str) -> Reason:
    fix = f"move {folder}/archive/*.damaged* elsewhere, and check the disk"
    return Reason("files_set_aside", f"{counted(count, 'damaged file')} set aside", fix)


IN_USE = "state_dir_in_use"


def state_dir_in_use(folder: str) -> Reason:
    fix = "stop that mixer, or give this one a state_dir of its own"
    return Reason(IN_USE, f"another aismixer is using {folder}", fix)


def disk_full(folder: str) -> Reason:
    return Reason("disk_full", f"the disk that holds {folder} is full", _MAKE_ROOM)


def disk_read_only(folder: str) -> Reason:
    fix = "check its owner, and that the disk is writable; under systemd, add it to ReadWritePaths"
    return Reason("disk_read_only", f"{folder} cannot be written to", fix)


def disk_missing(folder: str) -> Reason:
    return Reason("disk_missing", f"{folder} is not there", "mount its disk, or make the folder")


def disk_slow(folder: str) -> Reason:
    return Reason("disk_slow", f"the disk that holds {folder} is too slow, or hangs", _CHECK_DISK)


def disk_error(folder: str, error: str) -> Reason:
    return Reason("disk_error", f"cannot write in {folder}: {error}", _CHECK_DISK)


def unrecorded(fault: Reason, waiting: int, lost: int) -> Reason:
    counts = f"{counted(waiting, 'reception')} waiting in memory, and {lost:,} lost so far"
    return fault._replace(text=f"{fault.text}; {counts}; this does not affect relaying")


def history_unsaved(fault: Reason) -> Reason:
    return fault._replace(text=f"the history is not being saved: {fault.text}")
