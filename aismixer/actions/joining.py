"""Joins a hub. The command, the set-up page and the image's card all do it through here."""

from aismixer.actions.protocol import ActionFailed, Actions, Saved
from aismixer.config.editing import CannotEdit, ConfigText
from aismixer.joining.code import JoinCode
from aismixer.joining.station import enrol, with_uplink
from aismixer.udpsec import keys


def join(actions: Actions, code: JoinCode) -> tuple[str, Saved]:
    """Enrol this station and add its uplink. Raises JoinFailed or ActionFailed.

    Returns the station's name at the hub, and the result of saving the config. If this is
    interrupted at any point, running it again with the same code finishes the job.
    """
    enrolled = enrol(code, keys.parse_public(actions.own_key().encode()))
    settings = actions.settings()
    try:
        edited = with_uplink(ConfigText(settings.text), enrolled)
    except CannotEdit as error:
        raise ActionFailed(f"{error}, and then join again with the same code") from None
    return enrolled.name, actions.save(edited.text, settings.digest, {})
