"""The status of a station's Pi image: its version, its slot and its last update."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from aismixer.jsonform import from_untrusted_json

_LONGEST_NAME, _LONGEST_REASON = 40, 120


class Outcome(StrEnum):
    """How far an update has come. These are released, and a hub knows no others."""

    INSTALLING = "installing"
    INSTALLED = "installed"
    """It is in the other slot, and waits for a reboot."""
    ON_TRIAL = "on_trial"
    KEPT = "kept"
    ROLLED_BACK = "rolled_back"
    REFUSED = "refused"
    """The bundle is at fault."""
    FAILED = "failed"
    """The bundle may be good, but it could not be fetched or written."""


_WORDS = {
    Outcome.INSTALLING: "is being installed",
    Outcome.INSTALLED: "is installed, and starts at the next boot",
    Outcome.ON_TRIAL: "is on trial",
    Outcome.KEPT: "has proved itself",
    Outcome.ROLLED_BACK: "was rolled back",
    Outcome.REFUSED: "was refused",
    Outcome.FAILED: "was not installed",
}


@dataclass(frozen=True, kw_only=True)
class Update:
    """One update, as it stood at the Unix time `time`.

    `version` is empty if the bundle could not be read. One that went wrong has a reason.
    """

    outcome: Outcome
    version: str = ""
    time: float = 0.0
    code: str = ""
    reason: str = ""
    fix: str = ""

    @property
    def went_wrong(self) -> bool:
        return self.outcome in (Outcome.ROLLED_BACK, Outcome.REFUSED, Outcome.FAILED)

    def in_words(self) -> str:
        what = f"version {self.version}" if self.version else "an update"
        return f"{what} {_WORDS[self.outcome]}" + (f": {self.reason}" if self.reason else "")

    def with_advice(self) -> str:
        return self.in_words() + (f"; {self.fix}" if self.fix else "")


@dataclass(frozen=True, kw_only=True)
class ImageStatus:
    """The running image. `missing_firmware` is a file that the Wi-Fi radio needs."""

    version: str
    board: str
    slot: str
    last_update: Update | None = None
    missing_firmware: str | None = None

    def in_words(self) -> str:
        running = f"{self.version} in slot {self.slot}"
        return f"{running}; {self.last_update.in_words()}" if self.last_update else running

    def wifi_fault(self) -> str | None:
        return self.missing_firmware and (
            f"this board's Wi-Fi needs the firmware {self.missing_firmware}, which Debian does not "
            "have; use a USB Ethernet adapter, or the package on Raspberry Pi OS"
        )

    def warnings(self) -> list[str]:
        update = self.last_update
        about_update = update.with_advice() if update and update.went_wrong else ""
        return [warning for warning in (about_update, self.wifi_fault()) if warning]

    def shortened(self) -> "ImageStatus":
        """The part that a hub is told, which must fit in a packet beside the inputs' states."""
        update = self.last_update and Update(
            outcome=self.last_update.outcome,
            version=self.last_update.version[:_LONGEST_NAME],
            time=round(self.last_update.time),
            code=self.last_update.code[:_LONGEST_NAME],
            reason=self.last_update.reason[:_LONGEST_REASON],
        )
        version, board, slot = self.version[:_LONGEST_NAME], self.board[:16], self.slot[:1]
        firmware = self.missing_firmware and self.missing_firmware[:_LONGEST_NAME]
        return ImageStatus(
            version=version, board=board, slot=slot, last_update=update, missing_firmware=firmware
        )


def encode_image(image: ImageStatus) -> dict[str, Any]:
    """The `image` field of a UDPSEC ping, or of an uplink's status."""
    return asdict(image.shortened(), dict_factory=lambda fields: {k: v for k, v in fields if v})


def parse_image(field: object) -> ImageStatus | None:
    """None unless the field is well formed."""
    with suppress(TypeError, ValueError):
        if isinstance(field, dict):
            return from_untrusted_json(ImageStatus, field).shortened()
    return None
