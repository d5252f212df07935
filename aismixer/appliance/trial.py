"""Tries new network settings, and goes back to the old ones unless they are confirmed in time.

One file on the data partition holds both the old and the new. It is written before anything
changes, and only confirming or undoing removes it. So a boot that finds it restores the old.
"""

import json
import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace

from aismixer.appliance import system_files
from aismixer.appliance.host import Host
from aismixer.appliance.store import Store, sync
from aismixer.clock import Clock
from aismixer.jsonform import from_json
from aismixer.system.files import write_atomically
from aismixer.system.owned_files import locked_folder_of

log = logging.getLogger(__name__)
TIME_TO_CONFIRM = 120.0
TIME_TO_ANSWER = 2.0
"""The old settings last this much longer, so that the page's answer can reach the browser."""
_LOOK_EVERY = 0.5


@dataclass(frozen=True)
class Trial:
    """`old` and `new` hold the files that differ, by name. `asked_at` is monotonic time."""

    old: Mapping[str, str]
    new: Mapping[str, str]
    asked_at: float
    is_in_force: bool = False

    def time_left(self, now: float) -> float:
        return max(0.0, self.asked_at + TIME_TO_CONFIRM - now)


class TrialFile:
    """The trial that is under way, if there is one. The methods may raise OSError."""

    def __init__(self, store: Store) -> None:
        self._settings_dir, self._path = store.current, store.current / "trial.json"

    def locked(self) -> AbstractContextManager[None]:
        """Hold this from reading a trial until it has been changed."""
        return locked_folder_of(self._path)

    def read(self) -> Trial | None:
        try:
            return from_json(Trial, json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            return None

    def write(self, trial: Trial) -> None:
        write_atomically(self._path, json.dumps(asdict(trial)).encode(), 0o600)

    def remove(self) -> None:
        self._path.unlink()
        sync(self._settings_dir)

    def undo_at_boot(self) -> bool:
        """Tells whether there was a trial. The network has not started, so files are enough."""
        if trial := self.read():
            system_files.write(self._settings_dir, trial.old)
            self.remove()
        return trial is not None


def supervise(store: Store, host: Host, clock: Clock, sleep: Callable[[float], None]) -> None:
    """Put the trial in force, and return once it is confirmed or undone.

    This runs in a unit of its own, so it outlives the page. If it is killed, it can be run again.
    """
    file = TrialFile(store)

    def put_in_force(files: Mapping[str, str]) -> None:
        system_files.write(store.current, files)
        host.apply_network(files)

    while True:
        with file.locked():
            trial, now = file.read(), clock.monotonic()
            if trial is None:
                log.info("the new network settings stay")
                return
            if not trial.time_left(now):
                put_in_force(trial.old)
                file.remove()
                log.warning("the new network settings were not confirmed, and have been undone")
                return
            if not trial.is_in_force and now >= trial.asked_at + TIME_TO_ANSWER:
                put_in_force(trial.new)
                file.write(replace(trial, is_in_force=True))
                log.info("new network settings are on trial")
        sleep(_LOOK_EVERY)
