"""What waits in the uplinks' spools, and whether anything will ever send it."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.load import Setup
from aismixer.config.uplink import SPOOL_FOLDER
from aismixer.doctor.finding import Finding, note, ok
from aismixer.text import counted


def check_spools(setup: Setup) -> Iterator[Finding]:
    in_use = {each.spool_file for each in setup.config.forwarders if each.spool_file}
    feeders = (each for feeder in setup.feeders.values() for each in feeder.config.forwarders)
    in_use |= {each.spool_file for each in feeders if each.spool_file}
    paused = (each for each in setup.config.paused if isinstance(each, ForwarderSettings))
    in_use |= {each.spool_file for each in paused if each.spool_file}
    if setup.config.state_dir:
        folder = setup.config.state_dir / SPOOL_FOLDER
        for path in sorted(folder.glob("*.sqlite")):
            yield from _about_spool(path, path in in_use)
        for path in sorted(folder.glob("*.damaged")):
            yield note(
                f"{path} is a spool that was set aside as damaged, and takes room",
                f"check the disk, and then sudo rm {shlex.quote(str(path))}*",
            )


def _about_spool(path: Path, is_in_use: bool) -> Iterator[Finding]:
    from aismixer.storage.faults import ERRORS
    from aismixer.storage.spool_file import count_held

    try:
        held = count_held(path)
    except ERRORS as error:
        yield note(f"cannot read the spool {path}: {error}", "run this with sudo; check the disk")
        return
    if is_in_use:
        yield ok(f"the spool {path} holds {counted(held, 'message')}")
    elif held:
        yield note(
            f"{path} holds {counted(held, 'message')}, and no uplink has that id to send them",
            f"give an uplink that id until they are sent, or sudo rm {shlex.quote(str(path))}*",
        )
