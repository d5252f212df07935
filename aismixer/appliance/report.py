"""Formats report.txt, which tells the user the result of the import.

The report has no date in it, so a boot that changes nothing does not have to write it again.
"""

from dataclasses import dataclass, field

from aismixer import __version__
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

    def as_file(self) -> bytes:
        """Return the content of report.txt, with Windows line endings."""
        return "".join(f"{line}\r\n" for line in self.lines()).encode()
