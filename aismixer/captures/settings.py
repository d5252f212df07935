"""Reads the part of a config that says how messages are processed.

Inputs, addresses, routes and keys are passed over, so a hub's config can be used on a machine that
has none of its files or libraries.
"""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from aismixer.config.document import Node, from_json, read_document
from aismixer.config.faults import Faults, quoted, suggest
from aismixer.config.filters import Filter
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.mixer import Config

_PACKAGED = {
    "station_id": None,
    "verify_checksums": "true",
    "assembly": "guarded",
    "g_id_digits": 9,
    "dedup": {"key": "payload"},
}
_PROCESSING_KEYS = {
    *_PACKAGED,
    "c_preserve_ingress_c",
    "engine",
    "g_always_tag_single",
    "g_preserve_ingress_gid",
    "limits",
    "own_mmsi",
    "position",
}
_OUTPUT_KEYS = ("filter", "own_ship", "tags")


class ForwarderChoiceError(Exception):
    """It is not clear which of the config's forwarders the output should be like."""


def read_settings(path: Path | None, forwarder_id: str | None = None) -> Config:
    """A config with no inputs, and with exactly one forwarder, which stands for the output.

    A key that the file leaves out has its packaged value, so that a file with just a filter in it
    does not turn off the checksums. Raises ConfigError or ForwarderChoiceError.
    """
    packaged = from_json(_PACKAGED, "the file")
    root = read_document(path) if path else packaged
    given = root.entries()
    if "engine" in given and given["engine"].value == "native":
        # A machine without that engine gets the same results from the other.
        given = {key: node for key, node in given.items() if key != "engine"}
    # Unknown keys are kept, so that a misspelt one is reported.
    unused = Config.keys().keys() - _PROCESSING_KEYS
    used = replace(root, value={key: node for key, node in given.items() if key not in unused})
    config = Config.read(_laid_over(packaged, used))

    forwarders = given["forwarders"].items() if "forwarders" in given else []
    chosen = _choose(forwarders, forwarder_id)
    config = replace(config, forwarders=(_read_output(chosen) if chosen else ForwarderSettings(),))
    faults = Faults()
    config.check(faults)
    faults.raise_any()
    return config


def _laid_over(defaults: Node, node: Node) -> Node:
    if not isinstance(defaults.value, dict):
        return node
    entries = dict(defaults.value)
    for key, child in node.entries().items():
        entries[key] = _laid_over(entries[key], child) if key in entries else child
    return replace(node, value=entries)


def _choose(forwarders: list[Node], wanted: str | None) -> Node | None:
    by_id = {
        name.value: node
        for node in forwarders
        if (name := node.entries().get("id")) and isinstance(name.value, str)
    }
    if wanted is not None:
        if wanted not in by_id:
            problem = f"no forwarder has the id {quoted(wanted)}"
            raise ForwarderChoiceError(f"{problem}; {suggest(wanted, by_id)}")
        return by_id[wanted]
    if len(forwarders) == 1:
        return forwarders[0]
    if any(replace(_read_output(node), id=None) != ForwarderSettings() for node in forwarders):
        fix = f"one of: {', '.join(by_id)}" if by_id else "an id, which you must first give it"
        raise ForwarderChoiceError(
            f"the config's forwarders have rules of their own; choose with --forwarder and {fix}"
        )
    return None


def _read_output(forwarder: Node) -> ForwarderSettings:
    entries = forwarder.entries()
    _refuse_misplaced_rules(entries)
    used = {key: entries[key] for key in ("id", *_OUTPUT_KEYS) if key in entries}
    return ForwarderSettings.read(replace(forwarder, value=used))


def _refuse_misplaced_rules(entries: Mapping[str, Node]) -> None:
    """A transport's keys are not checked, but a slip that would lose the filter must not pass."""
    filter_keys = Filter.keys()
    for key, node in entries.items():
        if key in filter_keys:
            node.refuse(f"{quoted(key)} is a key of the filter; indent it under 'filter:'")
        if key not in _OUTPUT_KEYS and get_close_matches(key, _OUTPUT_KEYS, cutoff=0.75):
            node.refuse(f"unknown key {quoted(key)}; {suggest(key, _OUTPUT_KEYS)}")
