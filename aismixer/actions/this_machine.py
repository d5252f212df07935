"""Puts together the actions that this machine offers, which are more on the Pi image."""

from pathlib import Path

from aismixer.actions.local import LocalActions
from aismixer.actions.machine import ImageMachine
from aismixer.actions.tunnel import ImageTunnel
from aismixer.actions.updates import ImageUpdates
from aismixer.appliance.host import Host
from aismixer.appliance.image_files import has_slots
from aismixer.appliance.store import LAYOUT, STORE, Store
from aismixer.clock import Clock


def actions_for(config: Path, clock: Clock, store: Store = STORE) -> LocalActions:
    if not _is_image_config(config, store):
        return LocalActions(config, clock)
    host = Host()
    machine = ImageMachine(store, host, clock)
    if not has_slots(host):
        return LocalActions(config, clock, machine)
    updates, tunnel = ImageUpdates(store, host), ImageTunnel(store, host, clock)
    return LocalActions(config, clock, machine, updates, tunnel)


def _is_image_config(config: Path, store: Store) -> bool:
    """Whether this is the image's own config, on a data partition whose layout we know."""
    return (
        store.current.is_symlink()
        and config.parent.resolve() == store.current.resolve() / "aismixer"
        and store.layout() == LAYOUT
    )
