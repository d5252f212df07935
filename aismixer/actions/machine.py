"""The Pi image's host name and network, as the set-up page reads and changes them."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from aismixer.actions.protocol import ActionFailed, MachineSettings, Problem, Rejected
from aismixer.appliance import settings, system_files
from aismixer.appliance.host import TRIAL_UNIT, Host
from aismixer.appliance.passwords import Passwords
from aismixer.appliance.settings import STORED
from aismixer.appliance.store import Store
from aismixer.appliance.trial import Trial, TrialFile
from aismixer.clock import Clock
from aismixer.config.faults import ConfigError

Files = Mapping[str, str]


class ImageMachine:
    """Records new network settings as a trial. The methods may raise OSError.

    aismixer-network-trial.service then applies them, and undoes them unless they are confirmed.
    """

    def __init__(self, store: Store, host: Host, clock: Clock) -> None:
        self._store, self._host, self._clock = store, host, clock
        self._trial_file = TrialFile(store)

    def settings(self) -> MachineSettings:
        trial = self._trial_file.read()
        time_left = trial.time_left(self._clock.monotonic()) if trial else None
        return MachineSettings(_values_in(self._files(trial)), time_left or None)

    def change(self, values: Mapping[str, str]) -> MachineSettings:
        """A change during a trial restarts its timer, and keeps the same settings to go back to."""
        with self._trial_file.locked():
            trial = self._trial_file.read()
            present = self._files(trial)
            changed = _changed_files(present, values)
            if changed:
                old = {name: present[name] for name in changed} | dict(trial.old if trial else {})
                new = {name: changed.get(name, present[name]) for name in old}
                self._trial_file.write(Trial(old, new, self._clock.monotonic()))
        if changed:
            self._host.restart(TRIAL_UNIT)
        return self.settings()

    def confirm(self) -> None:
        with self._trial_file.locked():
            trial = self._trial_file.read()
            if trial is None or not trial.time_left(self._clock.monotonic()):
                raise ActionFailed("nothing is on trial: the settings were undone, or already kept")
            if not trial.is_in_force:
                raise ActionFailed("the new settings are not in force yet; try again in a moment")
            self._trial_file.remove()

    def reboot(self) -> None:
        self._host.reboot()

    def _files(self, trial: Trial | None) -> Files:
        """The system's files, as they will be once the trial's unit has caught up."""
        files = system_files.read(self._store.current)
        if trial:
            files.update(trial.new if trial.time_left(self._clock.monotonic()) else trial.old)
        return files


def _values_in(files: Files) -> dict[str, str]:
    has_password = Passwords.parse(files[system_files.PASSWORDS]).wifi
    return {**system_files.network_in(files), "wifi_password": STORED if has_password else ""}


def _changed_files(present: Files, changes: Mapping[str, str]) -> Files:
    """Return the system files that these changes would alter. Raises Rejected."""
    before = _values_in(present)
    if others := changes.keys() - before.keys():
        raise Rejected([Problem(key, None, "this page cannot set that") for key in sorted(others)])
    after = {**before, **changes}
    if not after["wifi_name"] and after["wifi_password"] == STORED:
        after["wifi_password"] = ""  # Emptying the name is enough to turn Wi-Fi off.
    passwords = Passwords.parse(present[system_files.PASSWORDS])
    try:
        wanted = _rendered(after, passwords)
    except ConfigError as error:
        raise Rejected([Problem(f.place.file, None, f.message) for f in error.faults]) from None
    # A card that has had no import holds empty files, which mean the same as those rendered here.
    # If an edit by hand has made the values invalid, the files are compared as they are.
    with suppress(ConfigError):
        present = _rendered(before, passwords)
    return {name: content for name, content in wanted.items() if content != present[name]}


def _rendered(values: Mapping[str, str], passwords: Passwords) -> Files:
    given = settings.read_typed(values)
    passwords = passwords.with_wifi_of(given)
    files = system_files.render_network(replace(given, wifi_password=passwords.wifi))
    return {**files, system_files.PASSWORDS: passwords.as_text()}
