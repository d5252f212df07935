"""Formats report.txt, which tells the user the result of the import.

The report has no date in it, so a boot that changes nothing does not have to write it again.
"""

from dataclasses import dataclass, field
from pathlib import Path

from aismixer import __version__
from aismixer.appliance import folder
from aismixer.appliance.host import Host
from aismixer.config.faults import MAX_FAULTS
from aismixer.text import printable


@dataclass
class Report:
    """The outcome of one import. A fault means that it was refused; a note is only advice."""

    imported: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def result(self) -> str:
        if self.faults:
            return "REFUSED. Nothing was imported, and the last good settings stay in force."
        if self.imported:
            return f"OK. Imported {', '.join(self.imported)}."
        return "OK. Nothing new to import."

    def lines(self) -> list[str]:
        sections = [
            [f"Result: {self.result}", *(f"  {fault}" for fault in self.faults[:MAX_FAULTS])],
            [f"Note: {note}" for note in self.notes],
            [f"{name}: {value}" for name, value in {**self.facts, "Version": __version__}.items()],
        ]
        return [printable(line) for section in sections if section for line in (*section, "")][:-1]


def write(source: Path, lines: list[str], host: Host) -> None:
    """Write report.txt in the set-up folder, with Windows line endings, unless it is the same."""
    path, data = source / folder.REPORT, "".join(f"{line}\r\n" for line in lines).encode()
    if not path.exists() or path.read_bytes() != data:
        with host.writable(source.parent):
            source.mkdir(exist_ok=True)
            folder.write(path, data)


def change_fact(source: Path, name: str, value: str, host: Host) -> None:
    """Bring one line of this boot's report up to date."""
    lines = (source / folder.REPORT).read_text("utf-8", "replace").splitlines()
    new = printable(f"{name}: {value}")
    write(source, [new if line.startswith(f"{name}: ") else line for line in lines], host)
