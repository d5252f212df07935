"""What the running mixer says of itself."""

from collections.abc import Iterator

from aismixer.config.load import Setup
from aismixer.control.client import Unreachable, ask
from aismixer.control.protocol import Json, Request
from aismixer.doctor.finding import Finding, fault, note, ok

_ROLES = {"inputs": "input", "stations": "station", "destinations": "forwarder"}
_MENDS = {
    "feeder": "check the receiver, then `systemctl status 'aismixer-feeder*'`",
    "stations": "run `sudo aismixer doctor` on that station",
    "inputs": "check that the receiver is on, and its address and port",
    "destinations": "check its host and port, the far end, and this machine's network",
}
# For what is up, by words in its reason.
_ADVICE = {
    "flooded": "find the sender, and narrow allow_from",
    "losing packets": "check this machine's link, and the hub's",
    "allow_from": "add that address to the input's allow_from, and reload",
    "no route": "include the source in a zone that has a route; `aismixerctl` lists the sources",
    "all is dropped": "set the sender to AIS NMEA; `debug: true` logs what arrives",
    "no AIS": "check that this port is the AIS receiver's, and that its AIS output is on",
    "attached": "if ships are near, check the antenna and its cable",
    "nothing heard": "if ships are near, check that the receiver sends to this address and port",
}


def check_service(setup: Setup) -> Iterator[Finding]:
    control = setup.config.control.unix
    if not control.enabled:
        mend = "set control.unix.enabled to true, and restart aismixer"
        yield note("the running mixer cannot be asked, as its control socket is off", mend)
        return
    try:
        response = ask(control.socket_path, Request("doctor", "mixer.stats", {}), timeout=5)
    except Unreachable as error:
        yield fault(error.problem, error.mend)
        return
    if not response["ok"]:
        yield fault(f"the mixer refused: {response['error']['message']}", "journalctl -u aismixer")
        return
    report = response["result"]
    if report["reload_error"]:
        yield note(f"the last reload was refused: {report['reload_error']}", "mend it, and reload")
    elif report["config_modified"] != setup.modified:
        yield note("the config has changed since it was loaded", "sudo systemctl reload aismixer")
    for group in _ROLES:
        for row in report[group]:
            yield from _about(group, row)
    if report["ok"] and not report["losses"]:
        yield ok(f"the mixer is {report['summary']}")


def _about(group: str, row: Json) -> Iterator[Finding]:
    name = row["name"] if row["kind"] == "feeder" else f"{_ROLES[group]} {row['name']}"
    text = f"{name} is {row['state']}: {row['reason']}"
    if row["state"] == "down":
        yield fault(text, _MENDS.get(row["kind"], _MENDS[group]))
    else:
        yield from (note(text, m) for words, m in _ADVICE.items() if words in row["reason"])
    if lost := row["drops"].get("kernel"):
        mend = "raise net.core.rmem_max to 4194304, and look for a flood in `aismixerctl`"
        yield note(f"the kernel has dropped {lost:,} datagrams for {name}", mend)
