"""What a mixer's health report must show of a fault. It does no I/O."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

Json = dict[str, Any]
ANY_VERDICT = "ok|check|fault"


class Sighting(NamedTuple):
    verdict: str
    code: str
    words: str


@dataclass(frozen=True)
class Sign:
    """`verdict`, `code` and `words` are patterns."""

    witness: str
    """The mixer whose report must show it."""
    verdict: str
    code: str = ""
    row: str = ""
    """The name of the row that must have the code. Without one, any row will do."""
    words: str = ""
    """What `aismixerctl` must print. This is for a cause that no code tells from others."""

    def find(self, report: Json, screen: str) -> Sighting | None:
        verdict, said = report["verdict"], re.search(self.words, screen)
        if not (said and re.fullmatch(self.verdict, verdict)):
            return None
        if not self.code:
            return Sighting(verdict, "", said[0])
        for row in rows(report):
            if self._is_on(row) and " ".join(row["reason"].split()) in screen:
                return Sighting(verdict, row["code"], said[0] or row["reason"])
        return None

    def _is_on(self, row: Json) -> bool:
        """Whatever must spoil the verdict must also come with a fix."""
        has_fix = row.get("fix") or re.fullmatch(self.verdict, "ok")
        return bool(
            self.row in ("", row["name"]) and re.fullmatch(self.code, row["code"]) and has_fix
        )


def rows(report: Json) -> list[Json]:
    kinds = "inputs", "stations", "destinations", "services", "hubs"
    return [row for kind in kinds for row in report.get(kind, ())]
