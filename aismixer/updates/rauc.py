"""Runs RAUC, which checks a bundle's signature and writes it to the other slot."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from aismixer.health import update_reasons as reasons
from aismixer.health.condition import Reason
from aismixer.health.image import Outcome
from aismixer.text import printable

Source = Path | str
"""A bundle's file, or its URL. RAUC reads from a URL only the parts that it needs."""
_SQUASHFS = b"hsqs"
_LONGEST_ERROR = 200
_LOG_LINE = re.compile(r"(?:Message|WARNING \*\*|CRITICAL \*\*): \d\d:")
"""RAUC's log is mixed with its error. It warns, for example, of every server without HTTP/2."""

# RAUC tells its errors apart only in words. The first of these that matches is the cause.
_REFUSALS = (
    (r"Verify error:|signer certificate not found", reasons.UNTRUSTED),
    (r"Signature size|Invalid bundle format|Bundle format 'plain'", reasons.UNSIGNED),
    (r"[Ss]ignature|CMS|dm-verity|Failed mounting bundle|Input/output error", reasons.DAMAGED),
)


class NotInstalled(Exception):
    """`outcome` says whether the bundle is at fault."""

    def __init__(self, outcome: Outcome, reason: Reason) -> None:
        super().__init__(f"{reason.text}; {reason.fix}")
        self.outcome, self.reason = outcome, reason


@dataclass(frozen=True)
class Bundle:
    """What a bundle's signed manifest says."""

    version: str
    compatible: str


class Rauc:
    """Each method raises NotInstalled, or OSError if RAUC or the file cannot be used at all."""

    def __init__(self, config: Path = Path("/etc/rauc/system.conf")) -> None:
        self._config = config

    def inspect(self, source: Source) -> Bundle:
        """Check the signature. It covers the content, which is checked only as it is read."""
        if isinstance(source, Path):
            with source.open("rb") as file:
                if file.read(len(_SQUASHFS)) != _SQUASHFS:
                    raise NotInstalled(Outcome.REFUSED, reasons.NOT_A_BUNDLE)
        manifest = json.loads(self._run("info", "--output-format=json", source))
        return Bundle(
            printable(manifest["version"] or "unknown"), printable(manifest["compatible"])
        )

    def install(self, source: Source) -> None:
        """Write the other slot, and put it on trial from the next boot."""
        self._run("install", source)

    def _run(self, *words: Source) -> str:
        *verb, source = words
        target = source.absolute() if isinstance(source, Path) else source
        command: list[Source] = ["rauc", f"--conf={self._config}", *verb, target]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            raise explain(done.stderr + done.stdout, source)
        return done.stdout


def explain(output: str, source: Source) -> NotInstalled:
    """Find the cause in what RAUC printed as it failed."""
    lines = output.replace(str(source), "the bundle").strip().splitlines() or ["nothing"]
    said = next((line for line in lines if line.startswith("LastError: ")), None)
    said = said or next((line for line in lines if line and not _LOG_LINE.search(line)), lines[-1])
    last_clause = printable(said.rpartition(": ")[2][:_LONGEST_ERROR])
    if isinstance(source, str):
        if re.search(r"range requests|unexpected HTTP response code 200", said):
            return NotInstalled(Outcome.FAILED, reasons.NO_RANGES)
        # When a link breaks during the write, the kernel's error is that of a damaged bundle.
        if re.search(r"stream|nbd|Input/output error", said, re.IGNORECASE):
            return NotInstalled(Outcome.FAILED, reasons.cannot_fetch(last_clause))
    for pattern, reason in _REFUSALS:
        # The kernel loads its table before it reads anything, so that failure is not the bundle's.
        if re.search(pattern, said) and "Failed to load dm table" not in said:
            return NotInstalled(Outcome.REFUSED, reason)
    whole = said.removeprefix("LastError: ")[-_LONGEST_ERROR:]
    return NotInstalled(Outcome.FAILED, reasons.cannot_install(printable(whole)))
