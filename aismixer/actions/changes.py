"""Changes to the settings: each is checked, written, applied, and can be undone."""

from contextlib import suppress

from aismixer.actions.dry_run import OWN_KEY, DryRun, dry_run
from aismixer.actions.mixer_link import MixerLink, ReloadRefused
from aismixer.actions.protocol import ChangedMeanwhile, Problem, Rejected, Saved
from aismixer.actions.secret_files import left_unused
from aismixer.actions.settings_folder import Edits, Files, SettingsFolder, edited
from aismixer.actions.undo_record import UndoRecord, digest_of
from aismixer.system import owned_files


class Changes:
    """Each method blocks, and may raise OSError or Rejected. Only the last change can be undone.

    A `digest` is that of the config from which the change began.
    """

    def __init__(self, folder: SettingsFolder, mixer: MixerLink) -> None:
        self._folder, self._mixer, self._undo = folder, mixer, UndoRecord(folder)

    def check(self, edits: Edits) -> list[Problem]:
        return dry_run(self._folder, edited(self._folder.files(), edits)).warnings

    def save(self, edits: Edits, digest: str) -> Saved:
        with owned_files.locked_folder_of(self._folder.config):
            before = self._unchanged_since(digest)
            after = edited(before, edits)
            checked = dry_run(self._folder, after)
            unused = left_unused(before, after) - checked.files_used
            return self._change(before, edited(after, dict.fromkeys(unused)), checked)

    def restore(self, backup: Files) -> Saved:
        """Replace the settings with those of a backup.

        A file that the backup lacks is removed if the mixer would read it, as it would an old list
        of stations. This machine's key stays if the backup has none.
        """
        with owned_files.locked_folder_of(self._folder.config):
            before = self._folder.files()
            checked = dry_run(self._folder, edited({}, {OWN_KEY: before.get(OWN_KEY), **backup}))
            feeders = {name for name in before if name.startswith("feeders/")}
            unused = left_unused(before, {**before, **backup})
            gone = (feeders | unused | checked.files_used) - {OWN_KEY}
            return self._change(before, edited(before, {**dict.fromkeys(gone), **backup}), checked)

    def can_undo(self) -> bool:
        return self._undo.edits_for(self._folder.files()) is not None

    def undo(self, digest: str) -> Saved:
        with owned_files.locked_folder_of(self._folder.config):
            before = self._unchanged_since(digest)
            if (edits := self._undo.edits_for(before)) is None:
                raise ChangedMeanwhile("the settings have changed since, so that cannot be undone")
            after = edited(before, edits)
            saved = self._change(before, after, dry_run(self._folder, after))
            self._undo.forget()
            return saved

    def _unchanged_since(self, digest: str) -> Files:
        files = self._folder.files()
        if digest != digest_of(files[self._folder.config.name]):
            raise ChangedMeanwhile("the config has changed since that page was opened")
        return files

    def _change(self, before: Files, after: Files, checked: DryRun) -> Saved:
        after = {**after, OWN_KEY: checked.new_key} if checked.new_key else after
        socket = self._mixer.control_socket()
        self._write(before, after)
        try:
            not_applied = self._mixer.reload(socket)
        except ReloadRefused as refusal:
            self._write(after, before)
            with suppress(ReloadRefused):
                self._mixer.reload(socket)  # This clears the refusal from its report.
            raise Rejected([Problem("", None, str(refusal))]) from None
        if before != after:
            # A new key is never taken back, since a hub may have been given it by then.
            names = {self._folder.config.name, *_differing(before, after)}
            old = {name: before.get(name) for name in names if name in before or name != OWN_KEY}
            with suppress(OSError):  # The change is in force, even if the disk is now full.
                self._undo.keep(old, after)
        return Saved(checked.warnings, not_applied)

    def _write(self, old: Files, new: Files) -> None:
        """Write the files that differ, unless someone else has changed one of them meanwhile.

        That can happen, since a text editor takes no lock, and a check or a reload takes seconds on
        a small machine.
        """
        names, present = _differing(old, new), self._folder.files()
        for name in {self._folder.config.name, *names}:
            if present.get(name) != old.get(name):
                raise ChangedMeanwhile(f"{name} has just been changed by someone else")
        self._folder.write({name: new.get(name) for name in names})


def _differing(old: Files, new: Files) -> list[str]:
    return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
