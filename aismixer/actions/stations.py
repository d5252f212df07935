"""A hub's stations and invitations, as the set-up page reads and changes them."""

from collections.abc import Callable
from pathlib import Path

from aismixer.actions.protocol import Invitation, Problem, Rejected, StationList
from aismixer.clock import Clock
from aismixer.config import values
from aismixer.config.document import Node, from_text
from aismixer.config.faults import ConfigError
from aismixer.joining.invitations import CannotInvite, Invitations
from aismixer.system import authorized_keys, key_files


class Stations:
    """Each method blocks, and may raise ConfigError or OSError."""

    def __init__(self, config: Path, clock: Clock) -> None:
        self._config, self._clock = config, clock

    def listing(self) -> StationList:
        invited = self._invitations().open_ones(self._clock.time())
        authorised = authorized_keys.read(self._file())
        return StationList(list(authorised), [Invitation(i.name, i.expires) for i in invited])

    def invite(self, name: str, host: str, port: int) -> str:
        """Return a join code. Raises Rejected."""
        name, host, _ = _validated(
            name=(name, values.station_name),
            host=(host, values.host),
            port=(str(port), values.integer(1, 65535)),
        )
        own_key = key_files.own_key(self._config)
        try:
            code = self._invitations().invite(name, (host, port), own_key, self._clock.time())
        except CannotInvite as error:
            raise Rejected([Problem("name", None, str(error))]) from None
        return code.as_text()

    def cancel_invitation(self, name: str) -> None:
        self._invitations().cancel(name, self._clock.time())

    def revoke(self, name: str) -> None:
        self._invitations().revoke(name)

    def after_restore(self) -> list[Problem]:
        """Drop the invitations of the hub that this machine was before, and return any warning."""
        invitations, stations = self._invitations().path, self._file()
        if invitations.exists():
            invitations.unlink()
        if stations.parent == self._config.parent and not stations.is_symlink():
            return []
        message = f"{stations} is not beside the config, so its stations may be the old ones"
        return [Problem("", None, message)]

    def _file(self) -> Path:
        """This is looked up for each action, since an edit of the config can change it."""
        return authorized_keys.path_for(self._config)

    def _invitations(self) -> Invitations:
        return Invitations(self._file())


def _validated(**fields: tuple[str, Callable[[Node], object]]) -> list[str]:
    """Pass each field's text through its reader. Raises Rejected with the faults of them all."""
    found, problems = [], []
    for field, (typed, read) in fields.items():
        try:
            found.append(str(read(from_text(typed, field))))
        except ConfigError as error:
            problems.append(Problem(field, None, str(error)))
    if problems:
        raise Rejected(problems)
    return found
