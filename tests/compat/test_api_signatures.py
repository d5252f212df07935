"""The names, signatures and fields of the API that docs/reference/python-api.md lists."""

import inspect
import time
from enum import Enum
from importlib import import_module
from typing import get_args, get_origin

import pytest

from aismixer import core, egress, routing
from tests.compat.support.release import growable_list, growable_set

PUBLIC_METHODS = {
    "AIVDMAssembler": "feed feed_outcome feed_parsed_outcome cleanup_expired reset stats",
    "DataPlaneProcessor": "process",
    "Deduplicator": "is_unique cleanup_expired reset stats",
    "Forwarder": "send send_to send_to_ids",
    "PythonDataPlaneProcessor": "process cleanup_expired reset",
    "RoutingSnapshot": "for_source",
    "RoutingState": "snapshot replace disable",
    "RoutingTable": "match_target_ids",
}
PRIVATE_PARAMETERS = {"self", "tally"}


@pytest.mark.parametrize("package", [core, routing, egress], ids=lambda package: package.__name__)
def test_every_public_name_keeps_its_form(release, package):
    described = {name: describe(name, getattr(package, name)) for name in package.__all__}
    release.expect(f"api/{package.__name__}", described)


@pytest.mark.since("1.1.0")
def test_the_mixer_keeps_its_form(release):
    test_every_public_name_keeps_its_form(release, import_module("aismixer.mixer"))


def describe(name, thing):
    if get_origin(thing):
        return {"alias of": [part.__name__ for part in (get_origin(thing), *get_args(thing))]}
    if not inspect.isclass(thing):
        return signature_of(thing)
    if thing.__module__ == "builtins":
        return {"alias of": thing.__name__}

    bases = (base.__name__ for base in thing.__mro__ if base.__module__ == "builtins")
    found = {"is a": growable_set(bases)}
    if issubclass(thing, Enum):
        found["members"] = growable_list([member.name, member.value] for member in thing)
    elif not issubclass(thing, Exception) and name != "DataPlaneProcessor":
        found["constructor"] = signature_of(thing)
    if issubclass(thing, tuple):
        found["fields"] = growable_list(thing._fields)
    for method in PUBLIC_METHODS.get(name, "").split():
        found[f"{method}()"] = signature_of(getattr(thing, method))
    return found


def signature_of(function):
    """What a caller depends on. A new parameter passes if it is optional and displaces none."""
    parameters = inspect.signature(function).parameters.values()
    public = [each for each in parameters if each.name not in PRIVATE_PARAMETERS]
    named = [each for each in public if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return {
        "by position": growable_list(each.name for each in named if each.kind != each.KEYWORD_ONLY),
        "by keyword": growable_set(
            each.name for each in named if each.kind != each.POSITIONAL_ONLY
        ),
        "required": [each.name for each in named if each.default is each.empty],
        "defaults": {
            each.name: default_of(each) for each in named if each.default is not each.empty
        },
    }


def default_of(parameter):
    """The standard clocks are promised by name. Our own default functions are private."""
    if parameter.default in (time.monotonic, time.time):
        return f"time.{parameter.default.__name__}"
    return "a function" if callable(parameter.default) else repr(parameter.default)
