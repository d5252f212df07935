"""Formats report.txt, which tells the user the result of the import.

The report has no date in it, so a boot that changes nothing does not have to write it again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from aismixer import __version__
from aismixer.appliance import folder
from aismixer.appliance.host import Host
from aismixer.config.faults import MAX_FAULTS
from aismixer.system.owned_files import locked_folder_of
from aismixer.text import printable

IMAGE, LAST_UPDATE, WIFI_FAULT = "Image", "Last update", "Wi-Fi fault"
"""These facts are known only later in a boot, and are written then."""


@dataclass
class Report:
    """The outcome of one import. A fault means that it was refused; a note is only advice."""

    imported: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    image_facts: dict[str, str] = field(default_factory=dict)

    @property
    def result(self) -> str:
        if self.faults:
            return "REFUSED. Nothing was imported, and the last good settings stay in force."
        if self.imported:
            return f"OK. Imported {', '.join(self.imported)}."
        return "OK. Nothing new to import."

    def lines(self) -> list[str]:
        facts = {**self.facts, "Version": __version__, **self.image_facts}
        sections = [
            [f"Result: {self.result}", *(f"  {fault}" for fault in self.faults[:MAX_FAULTS])],
            [f"Note: {note}" for note in self.notes],
            [f"{name}: {value}" for name, value in facts.items()],
        ]
        return [printable(line) for section in sections if section for line in (*section, "")][:-1]


def write(source: Path, lines: list[str], host: Host) -> None:
    """Write report.txt in the set-up folder, with Windows line endings, unless it is the same."""
    path, data = source / folder.REPORT, "".join(f"{line}\r\n" for line in lines).encode()
    if not path.exists() or path.read_bytes() != data:
        with host.writable(source.parent):
            source.mkdir(exist_ok=True)
            folder.write(path, data)


def change_facts(source: Path, facts: Mapping[str, str | None], host: Host) -> None:
    """Bring some lines of this boot's report up to date. None removes a line."""
    if not (source / folder.REPORT).exists():
        return
    with locked_folder_of(source / folder.REPORT):
        lines = _lines_in(source)
        for name, value in facts.items():
            at = next((n for n, line in enumerate(lines) if line.startswith(f"{name}: ")), None)
            at = len(lines) if at is None else at
            lines[at : at + 1] = [printable(f"{name}: {value}")] if value else []
        write(source, lines, host)


def image_facts_in(source: Path) -> dict[str, str]:
    """What the last report said of the image. Keeping it spares the card two writes a boot."""
    parts = (line.partition(": ") for line in _lines_in(source))
    return {name: value for name, _, value in parts if name in (IMAGE, LAST_UPDATE, WIFI_FAULT)}


def _lines_in(source: Path) -> list[str]:
    path = source / folder.REPORT
    return path.read_text("utf-8", "replace").splitlines() if path.exists() else []
