"""What a trial found, and the table of them all."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Result:
    COLUMNS = (
        *("Fault", "Noticed", "Recovered", "Lost", "Lost elsewhere", "Repeated", "Corrupted"),
        *("Verdict", "Code", "`aismixerctl` says"),
    )

    name: str
    verdict: str = ""
    code: str = ""
    cause: str = ""
    noticed: float | None = None
    recovered: float | None = None
    sent: int = 0
    """By each receiver, from the fault's beginning until the trial's end."""
    lost: dict[str, int] = field(default_factory=dict)
    """For each way that the fault may interrupt, the most that one of its flows lost."""
    lost_elsewhere: int | None = None
    repeated: int | None = None
    corrupted: int | None = None
    misses: list[str] = field(default_factory=list)

    def cells(self) -> list[str]:
        lost = ", ".join(f"{way} {count}" for way, count in self.lost.items()) or "0"
        counts = self.lost_elsewhere, self.repeated, self.corrupted
        return [
            f"`{self.name}`",
            *map(seconds, (self.noticed, self.recovered)),
            f"{lost} of {self.sent}" if self.sent else "-",
            *("-" if count is None else str(count) for count in counts),
            *(f"`{name}`" if name else "-" for name in (self.verdict, self.code)),
            self.cause or "-",
        ]


def seconds(time: float | None) -> str:
    return "-" if time is None else f"{time:.1f} s"


def table(results: list[Any]) -> str:
    """In Markdown. The results must all be of one kind."""
    head = results[0].COLUMNS
    rows = [head, ["---"] * len(head), *(result.cells() for result in results)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
