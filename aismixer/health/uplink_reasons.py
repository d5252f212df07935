"""The reasons that only the two ends of an uplink give. The rules of `reasons.py` hold here too."""

import math

from aismixer.health import reasons, station_reasons
from aismixer.health.condition import Reason
from aismixer.health.drops import Drop
from aismixer.text import age, counted

HUB_NOT_RECORDING = Reason(
    "hub_not_recording",
    "the hub relays, but cannot record for now, so its messages stay in the spool",
    "run `sudo aismixer doctor` on the hub",
)
ONLY_BACKLOG = Reason("backfilling", "only late messages have come in the last minute")
LOOP = Reason(
    "loop",
    "it sends back messages that have already passed through this hub",
    "remove one uplink of the loop, or route so that nothing goes back to where it came from",
)


def connected_to(address: str) -> Reason:
    return Reason("working", f"connected to {address}")


def on_fallback_hub(address: str, first_choice: Reason | None) -> Reason:
    why = f"; {first_choice.text}" if first_choice else ""
    fix = "check the first hub in the list; we return to it once it is well"
    return Reason("fallback_hub", f"connected to {address}, not the first choice{why}", fix)


def backfilling(backlog: int, share_done: float, time_left: float | None) -> Reason:
    left = "" if time_left is None else f", about {age(max(1.0, time_left))} left"
    done = f"{math.floor(100 * share_done)}% done{left}"
    return Reason("backfilling", f"a backlog of {counted(backlog, 'message')} follows, {done}")


def while_holding(problem: Reason, held: int) -> Reason:
    kept = f"; {counted(held, 'message')} kept for later" if held else ""
    return problem._replace(text=problem.text + kept)


def cannot_reach_hub(address: str, error: str) -> Reason:
    fix = "check this machine's network, and that the hub has uplink_inputs on that TCP port"
    return reasons.cannot_connect(address, error)._replace(fix=fix)


def no_uplink_there(address: str, error: str) -> Reason:
    fix = "check that the hub runs, has uplink_inputs on that port, and has us in allow_from"
    return Reason("no_answer_from_hub", f"no uplink could be opened to {address}: {error}", fix)


def hub_silent_at(address: str) -> Reason:
    return reasons.HUB_SILENT._replace(text=f"the hub at {address} has stopped answering")


def hub_not_recording_at(address: str) -> Reason:
    return HUB_NOT_RECORDING._replace(text=f"the hub at {address} cannot record for now")


def wrong_key_at(address: str) -> Reason:
    return reasons.WRONG_HUB_KEY._replace(text=f"{address} has another key than remote_public_key")


def hub_refuses(code: str, detail: str) -> Reason:
    """`code` is the name of the drop that the hub has counted."""
    if code == Drop.UNKNOWN_STATION:
        fix = "run on the hub what `sudo aismixer keys show` prints here"
        return Reason("not_authorised", "the hub has not authorised this station's key", fix)
    if code == Drop.WRONG_STATION:
        fix = "set station_id to that name, or authorise this one on the hub"
        return Reason("not_authorised", f"the hub knows this station's key as '{detail}'", fix)
    fix = station_reasons.FIXES_FOR_REFUSALS[Drop.WRONG_VERSION]
    return Reason("hub_refuses", f"the hub refuses us ({code}): {detail}", fix)


def spool_in_memory(fault: Reason) -> Reason:
    text = f"messages wait only in memory, and a restart would lose them: {fault.text}"
    return Reason("spool_in_memory", text, fault.fix)


def station_spool(code: str) -> Reason:
    """`code` is that of the reason which the station itself shows."""
    text = {
        "spool_in_memory": "its spool has no usable disk, so it runs from memory",
        Drop.SPOOL_FULL: "its spool is full, and it is losing its oldest messages",
    }.get(code, f"its uplink is losing messages: {code}")
    return Reason("station_spool", text, station_reasons.CHECK_STATION)
