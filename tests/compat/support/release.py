"""A release's folder of fixtures, and the rule by which today's behaviour is held to it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

SUITE = Path(__file__).parents[1]
RECORDING = bool(os.environ.get("AISMIXER_RECORD_COMPAT"))
"""Set by scripts/record-compat, which runs these tests on a release to learn what it does."""


@dataclass(frozen=True)
class Release:
    folder: Path

    def __str__(self):
        return self.folder.name

    @property
    def version(self):
        return _numbers(self.folder.name.removeprefix("v"), "_")

    def expect(self, name, observed):
        """Fail unless `observed` still holds all that the release showed under this name."""
        __tracebackhide__ = True
        path = self.folder / "expected" / f"{name}.json"
        text = json.dumps(observed, indent=1, sort_keys=True) + "\n"
        if RECORDING:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        broken = list(differences(json.loads(path.read_text()), json.loads(text), name))
        assert not broken, "\n".join([f"this is not compatible with {self}:", *broken])


def releases(since="0"):
    found = [Release(folder) for folder in sorted(SUITE.glob("v*_*_*"))]
    assert found, f"{SUITE} holds no release's fixtures"
    return [release for release in found if release.version >= _numbers(since, ".")]


def differences(released, now, place):
    """Yield a line for each break. An object may gain keys, and all else must stay as it was."""
    if isinstance(released, dict) and isinstance(now, dict):
        for key, value in released.items():
            if key in now:
                yield from differences(value, now[key], f"{place} > {key}")
            else:
                yield f"{place} > {key} is gone"
    elif isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        for index, pair in enumerate(zip(released, now, strict=True)):
            yield from differences(*pair, f"{place} > {index}")
    elif type(released) is not type(now) or released != now:
        yield f"{place} was {released!r}, and is now {now!r}"


def growable_list(items):
    """The form in which to record a sequence that may gain items at its end."""
    return dict(enumerate(items))


def growable_set(items):
    """The form in which to record names that have no order, and may be joined by others."""
    return dict.fromkeys(items, True)


def _numbers(version, separator):
    return tuple(map(int, version.split(separator)))
