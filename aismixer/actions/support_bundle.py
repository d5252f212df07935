"""A zip file for whoever helps with a box. It holds no secret.

The config goes in without its comments, where people keep passwords too, and without the values
that may hold one. Those values, and all that is in `keys/`, are then masked in every other text.
"""

import re
from collections.abc import Iterator, Mapping

import yaml

from aismixer.actions.backups import zipped
from aismixer.actions.settings_folder import Files
from aismixer.config.editing import CannotEdit, ConfigText, Plain

MASK = "[secret]"
_MAY_BE_SECRET = re.compile(r"greeting|url|username|.*(password|token|secret)")
_SHORTEST_MASKED = 4


def support_bundle(files: Files, config_name: str, texts: Mapping[str, str]) -> bytes:
    """`files` are the settings, and `texts` are what else goes in, by file name."""
    secrets = {
        line.strip()
        for name, data in files.items()
        if name.startswith("keys/")
        for line in data.decode("utf-8-sig", "replace").splitlines()
    }
    everything = {**texts, "files.txt": "".join(f"{name}\n" for name in files)}
    for name in (config_name, *(name for name in files if name.startswith("feeders/"))):
        try:
            values = ConfigText(files[name].decode(errors="replace")).values
            secrets.update(_secrets_in(values))
            everything[name] = yaml.safe_dump(_masked(values), sort_keys=False, allow_unicode=True)
        except CannotEdit:
            everything[name] = "# This file is not valid YAML, so it could not be cleaned.\n"
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_MASKED:
            everything = {name: text.replace(secret, MASK) for name, text in everything.items()}
    return zipped({name: text.encode(errors="replace") for name, text in everything.items()})


def _masked(value: Plain) -> Plain:
    if isinstance(value, dict):
        return {k: MASK if _MAY_BE_SECRET.fullmatch(k) else _masked(v) for k, v in value.items()}
    return list(map(_masked, value)) if isinstance(value, list) else value


def _secrets_in(value: Plain, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _secrets_in(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _secrets_in(each, key)
    elif value and _MAY_BE_SECRET.fullmatch(key):
        yield value
