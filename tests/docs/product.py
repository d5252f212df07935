"""Lists what the product offers, by asking its own classes and tables."""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path
from types import UnionType
from typing import Union, get_args, get_origin, get_type_hints

import aismixer
from aismixer.config.section import Section
from aismixer.control import protocol
from aismixer.core.assembler import AssemblerStats
from aismixer.core.deduplicator import DeduplicatorStats
from aismixer.health.report import Report
from aismixer.udpsec.state import SecureStats
from tests.support.clock import FakeClock
from tests.support.reasons import REASON_FILES, REASON_MODULES

PACKAGE = Path(aismixer.__file__).parent
STATISTICS = {
    "assembler": AssemblerStats,
    "deduplicator": DeduplicatorStats,
    "secure": SecureStats,
}


@cache
def _sources():
    """The text of each module, by its name."""
    return {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path.read_text("utf-8")
        for path in PACKAGE.rglob("*.py")
    }


@cache
def sections():
    """Every class of the config. One whose optional library is absent is left out."""
    for name, source in _sources().items():
        if "@dataclass(frozen=True, kw_only=True)" in source and "aismixer.config" in source:
            try:
                import_module(name)
            except ModuleNotFoundError as error:
                if error.name.startswith("aismixer"):
                    raise
    found, waiting = set(), [Section]
    while waiting:
        below = waiting.pop().__subclasses__()
        found.update(each for each in below if each.__module__.startswith("aismixer."))
        waiting += below
    return sorted(found, key=lambda each: each.__name__)


def routes():
    """The paths of the status page's server, without the page's own files."""
    from aismixer.web.files import static_files
    from aismixer.web.routes import Routes

    router = Routes(None, None, FakeClock()).application().router
    return {each.canonical for each in router.resources()} - {path for path, _ in static_files()}


def control_methods():
    methods = protocol._METHODS
    return set(methods).union(*(needed | optional for needed, optional in methods.values()))


def control_errors():
    control = "".join(text for name, text in _sources().items() if ".control." in name)
    return set(re.findall(r'(?:Refusal|refuse)\(\s*"(\w+)"', control))


def health_codes():
    return {
        code.strip('"') if code.startswith('"') else getattr(module, code)
        for path, module in zip(REASON_FILES, REASON_MODULES, strict=True)
        for code in re.findall(r'Reason\(\s*("\w+"|[A-Z_]+\b)', path.read_text())
    }


def totals():
    """A total is not declared, so this finds where each is counted. `mix` has no metrics."""
    counted = r'totals\["(\w+)"[^\n]*\] \+=|totals\["(\w+)"\] \+=|total ?= ?"(\w+)"'
    running = "".join(text for name, text in _sources().items() if ".captures." not in name)
    return {"".join(groups) for groups in re.findall(counted, running)}


def statistics():
    return {field.name for each in STATISTICS.values() for field in fields(each)}


def report_fields(kind=Report):
    """The names in the health report, at every depth."""
    if not is_dataclass(kind):
        return set().union(*map(report_fields, get_args(kind)))
    hints = get_type_hints(kind)
    return set(hints).union(*map(report_fields, hints.values()))


def metrics():
    """The metrics of a report that has every optional part, with NAME for each counter's name."""
    from aismixer.web.metrics import render

    text = render(_example_of(Report)).decode()
    names = set(re.findall(r"^aismixer_\w+", text, re.MULTILINE))
    return {re.sub(rf"({'|'.join(STATISTICS)})_NAME_total", r"\1_NAME", name) for name in names}


def _example_of(kind):
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _example_of(arguments[0])
    if origin is list:
        return [_example_of(arguments[0])]
    if origin is Mapping:
        return {"NAME": 1}
    if is_dataclass(kind):
        return kind(**{name: _example_of(each) for name, each in get_type_hints(kind).items()})
    return next(iter(kind)) if issubclass(kind, Enum) else kind(1)
