"""Recognises a reload that has caught a file in the middle of being saved.

An editor that writes in place leaves the file empty for a moment, and then perhaps cut short. That
can be a valid config, and applying it would stop everything.
"""

from aismixer.config.faults import ConfigError, Fault, Place
from aismixer.config.load import Setup
from aismixer.config.mixer import Config
from aismixer.config.transport_keys import input_lists

_ADVICE = "if it was being saved, reload again"


def refuse_if_half_saved(new: Setup, running: Setup) -> None:
    """Raises ConfigError if `new` looks like the `running` setup with a file cut short."""
    were_empty = _files(running)
    for path, is_empty in _files(new).items():
        if is_empty and were_empty.get(path) is False:
            message = f"this file is empty now; {_ADVICE}, or if you mean it, write {{}} in it"
            raise ConfigError(Fault(Place(path), message))
    if lost := _lost_lists(new.config, running.config):
        what, key = lost
        message = f"this would remove every {what}; {_ADVICE}, or if you mean it, write '{key}: []'"
        raise ConfigError(Fault(Place(new.config.place().file), message))


def _files(setup: Setup) -> dict[str, bool]:
    return {path: is_empty for each in setup.with_feeders for path, is_empty in each.files.items()}


def _lost_lists(new: Config, old: Config) -> tuple[str, str] | None:
    """Find a kind of endpoint that has vanished, though the file has no empty list for it.

    Returns the words for that kind, and the key under which to write `[]` if it is meant.
    """
    if (old.inputs or old.forwarders) and not (new.inputs or new.forwarders):
        entries = new.node.entries() if new.node else {}
        lists = [entries[key] for key in (*input_lists(), "forwarders") if key in entries]
        is_meant = any(each.value is not None for each in lists)
        return None if is_meant else ("input and forwarder", "forwarders")
    for what, had, keys in (
        ("input", old.inputs, list(input_lists())),
        ("forwarder", old.forwarders, ["forwarders"]),
    ):
        given_before = list(filter(old.gives, keys))
        if had and given_before and not any(map(new.gives, keys)):
            return what, given_before[0]
    return None
