"""Recognises a reload that has caught a file in the middle of being saved.

An editor that writes in place leaves the file empty for a moment. That is a valid config, and
applying it would stop everything.
"""

from aismixer.config.faults import ConfigError, Fault, Place
from aismixer.config.load import Setup
from aismixer.config.transport_keys import input_lists

_ADVICE = "if it was being saved, reload again"


def refuse_if_half_saved(new: Setup, running: Setup) -> None:
    """Raises ConfigError if `new` looks like the `running` setup with a file cut short."""
    for path, is_empty in new.files.items():
        if is_empty and running.files.get(path) is False:
            message = f"this file is empty now; {_ADVICE}, or if you mean it, write {{}} in it"
            raise ConfigError(Fault(Place(path), message))
    config = new.config
    has_endpoints = config.inputs or config.forwarders
    had_endpoints = running.config.inputs or running.config.forwarders
    is_explicit = any(map(config.gives, [*input_lists(), "forwarders"]))
    if had_endpoints and not (has_endpoints or is_explicit):
        fix = f"{_ADVICE}, or if you mean it, write 'forwarders: []'"
        message = f"this would remove every input and forwarder; {fix}"
        raise ConfigError(Fault(Place(config.place().file), message))
