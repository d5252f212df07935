import inspect
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import product

import pytest

from aismixer.health import reasons
from aismixer.health.condition import InputStatus, Reason, State
from aismixer.health.drops import Drop
from tests.support.reasons import REASON_MODULES

SAMPLES = {
    str: ["text"],
    str | None: ["text", None],
    list[str]: [["one", "another"]],
    int: [0, 2],
    int | None: [9600, None],
    float: [1.5],
    float | None: [1.5, None],
    bool: [True, False],
    bool | None: [True, False, None],
    Drop: list(Drop),
    Iterable[Drop]: [[Drop.NOT_AIS]],
    Counter[Drop]: [Counter({Drop.KERNEL: 2})],
    State: [State.DOWN],
    Reason: [reasons.HUB_SILENT],
    Reason | None: [reasons.HUB_SILENT, None],
    InputStatus: [InputStatus("roof", "down", "unplugged")],
}
"""Arguments to try, by their type."""

NEVER_DOWN = {
    "CONNECTED",
    "CONNECTED_RECEIVER_HEARS_NO_SHIPS",
    "HUB_UNKNOWN",
    "ITS_FEEDER_IS_DOWN",
    "ITS_RECEIVER_HEARS_NO_SHIPS",
    "NO_SENDER",
    "NO_STATION_SENDING",
    "ONLY_BACKLOG",
    "STARTING",
    "STATION_AWAITED",
    "STATION_HEARS_NO_SHIPS",
    "WORKING",
    "archive_holds",
    "backfilling",
    "clients_connected",
    "connected_to",
    "connecting",
    "decoding",
    "host_moved",
    "hub_working",
    "in_cluster",
    "nothing_to_send",
    "receiving_at",
    "resolving",
    "secure_session",
    "senders_hear_no_ships",
    "standing_by",
    "station_moved",
    "station_unknown",
    "watching",
}
"""Any reason that is not listed here, a new one included, is taken to go with the state `down`."""


def every_reason():
    """For each public name in the modules, the reasons that it can give."""
    found = defaultdict(list)
    for module in REASON_MODULES:
        for name, value in vars(module).items():
            if isinstance(value, Reason):
                found[name].append(value)
            elif (
                inspect.isfunction(value) and inspect.getmodule(value) is module and name[0] != "_"
            ):
                parameters = inspect.signature(value).parameters.values()
                choices = [SAMPLES[parameter.annotation] for parameter in parameters]
                found[name] += [value(*arguments) for arguments in product(*choices)]
    return dict(found)


REASONS = every_reason()


@pytest.mark.parametrize("name", sorted(REASONS.keys() - NEVER_DOWN))
def test_a_reason_that_can_go_with_down_has_words_and_a_fix(name):
    assert [reason for reason in REASONS[name] if not (reason.text and reason.fix)] == []


def test_every_exception_is_a_reason_that_exists():
    assert not NEVER_DOWN - REASONS.keys()


def test_a_code_is_a_plain_identifier():
    codes = {reason.code for variants in REASONS.values() for reason in variants}
    assert [code for code in codes if not re.fullmatch(r"[a-z]+(_[a-z]+)*", code)] == []
