"""Reads the status that the Pi image leaves for the mixer. No other machine has this file."""

import json
from contextlib import suppress
from pathlib import Path

from aismixer.health.image import ImageStatus
from aismixer.jsonform import from_untrusted_json

STATUS_FILE = "run/aismixer-image/status.json"
"""It is in RAM, so reading it never waits for the card."""


def read_status(root: Path = Path("/")) -> ImageStatus | None:
    with suppress(OSError, TypeError, ValueError):
        return from_untrusted_json(ImageStatus, json.loads((root / STATUS_FILE).read_bytes()))
    return None
