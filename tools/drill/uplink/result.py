"""What a trial of the uplink found."""

from dataclasses import dataclass, field

from tools.drill.result import seconds


@dataclass
class UplinkResult:
    COLUMNS = (
        *("Fault", "Noticed", "Live again", "Lost", "Repeated", "Time error"),
        *("Oldest live", "Live twice", "Remark"),
    )

    name: str
    noticed: float | None = None
    live_again: float | None = None
    sent: int = 0
    lost: int = 0
    repeated: int = 0
    time_error: float = 0.0
    oldest_live: float = 0.0
    live_twice: int = 0
    remarks: list[str] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)

    def cells(self) -> list[str]:
        if not self.sent:
            return [f"`{self.name}`", *["-"] * (len(self.COLUMNS) - 1)]
        return [
            f"`{self.name}`",
            seconds(self.noticed),
            seconds(self.live_again),
            f"{self.lost} of {self.sent}",
            str(self.repeated),
            f"{self.time_error:.2f} s",
            seconds(self.oldest_live),
            str(self.live_twice),
            "; ".join(self.remarks) or "-",
        ]
