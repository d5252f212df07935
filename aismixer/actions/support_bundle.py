"""Makes a zip file for whoever helps with a box. It holds no secret.

The config goes in without its comments, where people keep passwords too, and with only the values
of keys that are known to be harmless. In every other text, the known secrets are masked. So are
URLs and whatever a fault quotes from a file, since those could hold a secret that has since been
changed.
"""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import yaml

from aismixer.actions.allowed_paths import paths_named
from aismixer.actions.backups import zipped
from aismixer.actions.settings_folder import Files, SettingsFolder, read_plain_file
from aismixer.config.editing import CannotEdit, ConfigText, Plain
from aismixer.doctor.finding import Finding
from aismixer.health.report import Report
from aismixer.jsonform import to_json

MASK = "[secret]"
_HARMLESS_KEY = re.compile(
    r"id|name|type|format|host|host_names|remote_host|(listen_|source_)ip|port|interface|allow_from"
    r"|station_id|(remote|aismixer)_public_key|assembly|key|tags|own_ship|own_mmsi|peers|parity"
    r"|baudrate|gain|ppm|use|log_level|pass_through|(exclude_)?(types|mmsi)|state_dir|socket_path"
    r"|lat|lon|north|south|east|west|include|union|intersection|difference|from_zone|to|max_\w+"
)
_HARMLESS_VALUE = re.compile(r"(?i)true|false|yes|no|on|off|-?[0-9]{1,5}(\.[0-9]+)? ?[a-z]{0,3}")
_SECRET_KEY = re.compile(r"(?i).*(greet|url|user|pas+w|token|secret|auth|login).*")
_URL = re.compile(r"\b([A-Za-z][A-Za-z0-9+.-]{0,30}://)\S+")
_QUOTED_BY_A_FAULT = re.compile(r"(\.ya?ml(?::[0-9]+)?: [^'\"/\n]*)['\"/].*")
_SHORTEST_MASKED = 4
_SECRET_FILE_KEYS = ("greeting_file", "password_file", "token_file", "urls_file")


def support_bundle(
    folder: SettingsFolder, findings: Iterable[Finding], log: Iterable[str], report: Report | None
) -> bytes:
    files = folder.files()
    secrets = _known_secrets(folder.config, files)
    advice = (f"{level:<6} {text}; {fix}".removesuffix("; ") for level, text, fix in findings)
    texts = {"doctor.txt": "\n".join(advice) + "\n", "log.txt": "\n".join(log) + "\n"}
    configs = {
        name: _values_of(files, name, secrets)
        for name in (folder.config.name, *(name for name in files if name.startswith("feeders/")))
    }
    longest_first = sorted(secrets, key=len, reverse=True)

    def clean(text: str) -> str:
        text = _QUOTED_BY_A_FAULT.sub(r"\1[left out]", text)
        for secret in longest_first:
            text = text.replace(secret, MASK) if len(secret) >= _SHORTEST_MASKED else text
        return _URL.sub(rf"\1{MASK}", text)

    health = _each_text(json.loads(to_json(report)), clean)
    everything = {
        **{name: clean(text) for name, text in texts.items()},
        "files.txt": "".join(f"{name}\n" for name in files),
        "health.json": json.dumps(health, indent=1, ensure_ascii=False),
    }
    for name, values in configs.items():
        cleaned = _each_text(values, clean)
        everything[name] = yaml.safe_dump(cleaned, sort_keys=False, allow_unicode=True)
    return zipped({name: text.encode(errors="replace") for name, text in everything.items()})


def _known_secrets(config: Path, files: Files) -> set[str]:
    """Return each line of the files in `keys/`, and of the secret files that the config names."""
    contents = [data for name, data in files.items() if name.startswith("keys/")]
    for key, path in paths_named(config):
        if key in _SECRET_FILE_KEYS:
            contents.append(read_plain_file(path.resolve()) or b"")
    return {
        line.strip()
        for data in contents
        for line in data.decode("utf-8-sig", "replace").splitlines()
    }


def _values_of(files: Files, name: str, secrets: set[str]) -> Plain:
    """A config's values, masked. What has been masked is added to `secrets`."""

    def masked(value: Plain, key: str) -> Plain:
        if isinstance(value, dict) and not _SECRET_KEY.fullmatch(key):
            return {_masked_key(k, v): masked(v, k) for k, v in value.items()}
        if isinstance(value, list):
            return [masked(each, key) for each in value]
        if value is None or (isinstance(value, str) and (value in files or _is_safe(key, value))):
            return value
        secrets.add(str(value))
        return MASK

    try:
        return masked(ConfigText(files[name].decode(errors="replace")).values, "")
    except (CannotEdit, RecursionError):
        return "This file is not valid YAML, so it could not be cleaned."


def _is_safe(key: str, value: str) -> bool:
    if _HARMLESS_KEY.fullmatch(key):
        return "@" not in value  # As in user:password@host.
    return bool(_HARMLESS_VALUE.fullmatch(value)) and not _SECRET_KEY.fullmatch(key)


def _masked_key(key: str, value: Plain) -> str:
    """A slip such as `{password:abc}`, or a comma in a value, makes a key out of a secret."""
    is_slip = value is None and not re.fullmatch(r"\w+_inputs|forwarders|station_id", key)
    return MASK if is_slip else key


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _each_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
