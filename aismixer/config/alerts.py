"""The `alerts` section."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from aismixer.config.endpoints import Endpoint
from aismixer.config.extras import require
from aismixer.config.faults import Faults
from aismixer.config.section import DERIVED
from aismixer.config.values import duration


@dataclass(frozen=True, kw_only=True)
class AlertSettings(Endpoint):
    """The `alerts` section, which turns alerts on. The loader fills in `state_dir`."""

    kind = "alerts"
    role = "alerts"

    id: str | None = field(default=None, metadata=DERIVED)
    state_dir: Path = field(default=Path(), metadata=DERIVED)
    urls_file: Path = Path("keys/alert-urls")
    after: Annotated[float, duration(0, 86_400)] = 60.0

    @property
    def name(self) -> str:
        return self.kind

    @property
    def address(self) -> str:
        return ""

    def check(self, faults: Faults) -> None:
        require("alerts", "alerts", self.place(), faults)
