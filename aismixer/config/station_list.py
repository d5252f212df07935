"""Edits the text of authorized_keys.yaml in place, so that its comments and layout survive."""

import json
import re

import yaml

from aismixer.config.yaml_places import last_character, line_end

_KEY = "authorized_clients"


def with_station(text: str, name: str, key: str) -> str:
    """Return the file's text with a station added, in the style of the existing list."""
    newline = "\r\n" if "\r\n" in text else "\n"
    if text.strip("\ufeff") and not text.endswith("\n"):
        text += newline
    needs_no_quotes = re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name) and yaml.safe_load(name) == name
    yaml_name = name if needs_no_quotes else json.dumps(name, ensure_ascii=False)
    entries = _entries(text)
    indent = "  "
    if entries is None:
        text += f"{_KEY}:{newline}"
        at = len(text)
    elif not isinstance(entries, yaml.SequenceNode) or not entries.value:
        before = text[: entries.start_mark.index].rstrip(" ")
        text = before + text[entries.end_mark.index :]
        at = line_end(text, len(before))
    elif entries.flow_style:
        at = entries.start_mark.index + 1
        return f"{text[:at]}{{name: {yaml_name}, pubkey: {key}}}, {text[at:]}"
    else:
        indent = " " * entries.start_mark.column
        at = line_end(text, last_character(entries.value[-1]))
    entry = f"{indent}- name: {yaml_name}{newline}{indent}  pubkey: {key}{newline}"
    return text[:at] + entry + text[at:]


def without_station(text: str, name: str) -> str:
    """Return the file's text with a station removed. Comment lines within its entry are kept."""
    entries = _entries(text)
    for entry in entries.value if entries else ():
        fields = entry.value if isinstance(entry, yaml.MappingNode) else []
        if not any(key.value == "name" and value.value.strip() == name for key, value in fields):
            continue
        start = entry.start_mark.index
        if isinstance(entries, yaml.SequenceNode) and entries.flow_style:
            return text[:start] + re.sub(r"\A\s*,", "", text[entry.end_mark.index :])
        start = text.rfind("\n", 0, text.rindex("-", 0, start)) + 1
        end = line_end(text, last_character(entry))
        lines = text[start:end].splitlines(keepends=True)
        return text[:start] + "".join(x for x in lines if x.lstrip().startswith("#")) + text[end:]
    return text


def _entries(text: str) -> yaml.Node | None:
    """Return the YAML node of the list of stations, or None if the file has no such key."""
    root = yaml.compose(text, yaml.SafeLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return next((value for key, value in pairs if key.value == _KEY), None)
