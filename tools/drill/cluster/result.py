"""What a trial of the cluster found."""

from dataclasses import dataclass, field

from tools.drill.result import seconds


@dataclass
class ClusterResult:
    COLUMNS = (
        *("Fault", "Noticed", "Code", "Moved", "Rejoined", "Lost live", "Repeated live"),
        *("Unclaimed", "Longest delay", "Archive", "Remark"),
    )

    name: str
    noticed: float | None = None
    codes: list[str] = field(default_factory=list)
    moved: float | None = None
    rejoined: float | None = None
    sent: int = 0
    lost_live: int = 0
    repeated_live: int = 0
    unclaimed: int = 0
    longest_delay: float = 0.0
    archive_lost: int = 0
    archive_repeated: int = 0
    remarks: list[str] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)

    def cells(self) -> list[str]:
        if not self.sent:
            return [f"`{self.name}`", *["-"] * (len(self.COLUMNS) - 1)]
        return [
            f"`{self.name}`",
            seconds(self.noticed),
            ", ".join(f"`{code}`" for code in self.codes) or "-",
            seconds(self.moved),
            seconds(self.rejoined),
            f"{self.lost_live} of {self.sent}",
            str(self.repeated_live),
            str(self.unclaimed),
            f"{self.longest_delay:.2f} s",
            f"{self.archive_lost} lost, {self.archive_repeated} repeated",
            "; ".join(self.remarks) or "-",
        ]
