"""Whether the feeder of an RTL-SDR dongle should run, and what it runs on."""

from dataclasses import replace
from pathlib import Path

from aismixer.config.document import read_document
from aismixer.config.load import Setup, load_sdr_feeder
from aismixer.config.sdr import SdrSettings
from aismixer.system import dongles

UNIT = "aismixer-sdr.service"


def is_wanted(settings: SdrSettings | None) -> bool:
    if settings and settings.use == "if_plugged_in":
        return bool(dongles.matching(dongles.attached(), settings.serial))
    return settings is not None and settings.use == "always"


class SdrLoader:
    """Loads the feeder's setup. A fault among the mixer's own keys does not stop it."""

    def __init__(self, config: Path) -> None:
        self._config = config
        self.is_wanted = False

    def load(self) -> Setup:
        """The setup has no input if the feeder should stop."""
        root = read_document(self._config)
        section = root.entries().get("sdr")
        is_given = section is not None and section.value not in (None, "")
        settings = SdrSettings.read(section) if section and is_given else SdrSettings(use="never")
        # A feeder outlives its dongle, so that it can go on saying that the dongle is gone.
        self.is_wanted = settings.use != "never" and (self.is_wanted or is_wanted(settings))
        setup = load_sdr_feeder(settings if self.is_wanted else replace(settings, use="never"))
        return replace(setup, files={str(self._config): root.value is None})
