"""The `archive` section, and where `state_dir` is."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

from aismixer.config import DEFAULT_PATH
from aismixer.config.document import Node
from aismixer.config.endpoints import Endpoint
from aismixer.config.section import DERIVED
from aismixer.config.values import duration, size

PACKAGED_STATE_DIR = Path("/var/lib/aismixer")
ARCHIVE_ON_OR_OFF = (
    "write 'archive: {}' to record with the defaults, or remove the line to record nothing"
)
_CENTURY = 36_500 * 86_400


def default_state_dir(config_folder: Path) -> Path:
    """Return the folder that systemd gives the service, or else work out the same one.

    A command that is run by hand has no $STATE_DIRECTORY, but must find the service's files too.
    """
    if given := os.environ.get("STATE_DIRECTORY"):
        return Path(given.partition(":")[0])
    is_packaged = config_folder.resolve() == DEFAULT_PATH.parent.resolve()
    return PACKAGED_STATE_DIR if is_packaged else config_folder / "state"


@dataclass(frozen=True, kw_only=True)
class ArchiveSettings(Endpoint):
    """The `archive` section, which turns recording on. The loader fills in `state_dir`."""

    kind = "archive"
    role = "archive"

    id: str | None = field(default=None, metadata=DERIVED)
    state_dir: Path = field(default=Path(), metadata=DERIVED)
    keep: Annotated[float, duration(1, _CENTURY)] = 30 * 86_400.0
    max_size: Annotated[int, size(10**6, 10**15)] = 2 * 10**9

    @classmethod
    def read(cls, node: Node) -> Self:
        if isinstance(node.value, str) and ":" not in node.value:
            node.expected(f"a section; {ARCHIVE_ON_OR_OFF}")
        return super().read(node)

    @property
    def name(self) -> str:
        return self.kind

    @property
    def address(self) -> str:
        return str(self.state_dir)
