"""All that the set-up page can ask of the machine.

The page runs with no privileges and opens no file of the settings. It asks for one of these
actions, and whoever carries it out checks every argument as if it came from a stranger. Each
method blocks, and may raise ActionFailed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from aismixer.doctor.finding import Finding
from aismixer.health.image import ImageStatus
from aismixer.health.report import Report

MAX_BUNDLE = 480 << 20
"""An uploaded bundle must fit in the part of the data partition that is kept free."""


@dataclass(frozen=True)
class Problem:
    """A fault or a warning. `file` is relative to the config's folder, or else a field's name."""

    file: str
    line: int | None
    message: str


class ActionFailed(Exception):
    """An action could not be carried out, for the reason that the message gives."""


class Rejected(ActionFailed):
    """What was given has faults, and nothing has changed."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("; ".join(problem.message for problem in problems))
        self.problems = problems


class ChangedMeanwhile(ActionFailed):
    """The config is no longer the one that the edit began from, and nothing has changed."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """config.yaml as it is now. `digest` names this version of it."""

    text: str
    digest: str
    can_undo: bool
    public_key: str | None
    is_appliance: bool
    """Whether this is the Pi image, where the machine's own settings can be changed too."""
    has_slots: bool = False
    """Whether the image takes updates and a tunnel. A card that was flashed with 1.0.0 does not."""


@dataclass(frozen=True)
class Saved:
    """A change that has been written. `not_applied` says why it is not in force, if it is not."""

    warnings: list[Problem]
    not_applied: str | None = None


@dataclass(frozen=True)
class Invitation:
    """An invitation that is still open. `expires` is Unix time."""

    name: str
    expires: float


@dataclass(frozen=True)
class StationList:
    """A hub's authorised stations, and its open invitations."""

    authorised: list[str]
    invitations: list[Invitation]


@dataclass(frozen=True)
class Credentials:
    """What the page needs to let people in. It has a `first_code` only while it has no password."""

    tls_pem: str = field(repr=False)
    password_hash: str | None = field(repr=False)
    first_code: str | None = field(repr=False)


@dataclass(frozen=True)
class MachineSettings:
    """The image's settings.txt, by key, with `(stored)` in place of each password.

    Unless a change is confirmed within `confirm_within` seconds, it is undone.
    """

    values: Mapping[str, str]
    confirm_within: float | None


@dataclass(frozen=True, kw_only=True)
class UpdateState:
    """What the updates page shows. `values` has `update_url` and `update_window` as text."""

    image: ImageStatus | None
    values: Mapping[str, str]
    has_certificate: bool
    is_busy: bool
    offered: str
    """The version that the URL had when it was last asked."""
    spare: str
    """The version to which the station can go back."""


@dataclass(frozen=True)
class TunnelState:
    """What the tunnel's page shows. `handshake_age` is None until the peer has answered."""

    description: str
    handshake_age: float | None


class Actions(Protocol):
    """The fixed list of actions. No argument is ever a path or a command."""

    def settings(self) -> Settings: ...

    def check(self, text: str, secrets: Mapping[str, str]) -> list[Problem]:
        """The warnings about a config, which is not saved. Raises Rejected."""

    def save(self, text: str, digest: str, secrets: Mapping[str, str]) -> Saved:
        """Check a config, write it, and reload. Raises Rejected or ChangedMeanwhile.

        Each of the `secrets`, such as a broker's password, is written to `keys/NAME.secret`. This
        machine's key is made if the config needs it and it is missing.
        """

    def undo(self, digest: str) -> Saved:
        """Go back to the config before the last change. Raises Rejected or ChangedMeanwhile."""

    def own_key(self) -> str:
        """This machine's public key, which is made if it is missing."""

    def report(self) -> Report | None:
        """None if the mixer is not running, or has no control socket."""

    def serial_ports(self) -> list[str]:
        """The serial devices that are plugged in, by their stable names where they have one."""

    def stations(self) -> StationList: ...

    def invite(self, name: str, host: str, port: int) -> str:
        """Invite a station, and return its join code. Raises Rejected."""

    def cancel_invitation(self, name: str) -> None: ...

    def revoke(self, name: str) -> None: ...

    def recent_log(self) -> list[str]: ...

    def findings(self) -> list[Finding]:
        """What `aismixer doctor` finds."""

    def backup(self) -> bytes:
        """A zip file of the settings and the keys."""

    def restore(self, backup: bytes) -> Saved:
        """Restore the whole backup, or raise Rejected and change nothing."""

    def support_bundle(self) -> bytes:
        """A zip file that holds no secret."""

    def credentials(self) -> Credentials:
        """The TLS key and the first code are made if they are missing."""

    def set_password_hash(self, password_hash: str) -> None: ...

    def machine(self) -> MachineSettings: ...

    def change_machine(self, values: Mapping[str, str]) -> MachineSettings:
        """Change these keys, and leave the others. Raises Rejected."""

    def confirm_machine(self) -> None: ...

    def reboot(self) -> None: ...

    def updates(self) -> UpdateState: ...

    def change_updates(self, values: Mapping[str, str]) -> None:
        """Set `update_url` and `update_window`. Raises Rejected."""

    def upload_bundle(self, offset: int, data: bytes) -> None:
        """Store the next piece of a bundle. Offset 0 begins a new one."""

    def start_update(self, source: str) -> None:
        """Begin to install from `upload`, `url` or `rollback`. The box reboots if that succeeds."""

    def tunnel(self) -> TunnelState | None: ...

    def change_tunnel(self, text: str) -> None:
        """Take a WireGuard config, or turn the tunnel off if it is empty. Raises Rejected."""
