"""Joins a hub: for the command, the set-up page and the card alike."""

from aismixer.actions.protocol import ActionFailed, Actions, Saved
from aismixer.config.editing import CannotEdit, ConfigText
from aismixer.joining.code import JoinCode
from aismixer.joining.station import enrol, with_uplink
from aismixer.udpsec import keys


def join(actions: Actions, code: JoinCode) -> tuple[str, Saved]:
    """Gives this station's name at the hub. Raises JoinFailed or ActionFailed.

    Wherever it is cut short, the same code finishes the job.
    """
    enrolled = enrol(code, keys.parse_public(actions.own_key().encode()))
    settings = actions.settings()
    try:
        edited = with_uplink(ConfigText(settings.text), enrolled)
    except CannotEdit as error:
        raise ActionFailed(f"{error}, and then join again with the same code") from None
    return enrolled.name, actions.save(edited.text, settings.digest, {})
