"""Finds the field of a form that each fault in a config is about.

A fault names a line, and a line of the config may hold many keys. So the same config is written
out with one key on each line, and is checked again in that form.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import yaml

from aismixer.actions.protocol import Problem
from aismixer.admin import wording
from aismixer.admin.forms import Field
from aismixer.config.editing import ConfigText

Path = tuple[str, ...]
WHOLE_FORM = ""


def by_name(problems: Sequence[Problem], names: Collection[str]) -> dict[str, str]:
    """Map each field to its message, for an action whose problems name their own fields."""
    return _gathered(
        (each.file, wording.beside_field(each.message))
        if each.file in names
        else (WHOLE_FORM, wording.sentence(each.message))
        for each in problems
    )


def by_line(
    problems: Sequence[Problem],
    config: ConfigText,
    faults_in: Callable[[str], Sequence[Problem]],
    within: Path,
    fields: Sequence[Field],
) -> dict[str, str]:
    """Map the key of each field, or `WHOLE_FORM`, to its message.

    `within` is the path of the form's entry in the config, and `faults_in` checks a config's text.
    """
    # Every line moves down, so a fault that stays where it was is in another file.
    text = "\n" * (config.text.count("\n") + 1)
    text += yaml.safe_dump(config.values, sort_keys=False, width=1 << 20)
    paths = dict(_paths(yaml.compose(text, yaml.SafeLoader), ()))
    moved = [each for each in faults_in(text) if each not in problems]
    messages = []
    for problem in problems:
        twin = next((each for each in moved if _gist(each) == _gist(problem)), None)
        path = paths.get(twin.line or 0, ()) if twin else ()
        moved = [each for each in moved if each is not twin]
        is_ours = bool(path) and path[: len(within)] == within
        messages.append(_placed(problem, path[len(within) :], fields if is_ours else ()))
    return _gathered(messages)


def _placed(problem: Problem, path: Path, fields: Sequence[Field]) -> tuple[str, str]:
    for field in fields:  # A key that is missing has no line, but its section's fault names it.
        *section, key = field.key.split(".")
        if list(path[: len(section)]) == section and f"needs '{key}'" in problem.message:
            return field.key, wording.FILL_IN
    for field in fields:
        if ".".join((*path, "")).startswith(f"{field.key}."):
            return field.key, wording.beside_field(problem.message)
    line = f", line {problem.line}" if problem.line else ""
    return WHOLE_FORM, f"In {problem.file}{line}: {wording.full_stop(problem.message)}"


def _gist(problem: Problem) -> tuple[str, str]:
    """Return what identifies a fault if its line numbers are ignored."""
    return problem.file, re.sub(r"(line |\.yaml:)[0-9]+", "", problem.message)


def _gathered(messages: Iterable[tuple[str, str]]) -> dict[str, str]:
    by_key: dict[str, str] = {}
    for key, message in dict.fromkeys(messages):
        by_key[key] = f"{by_key.get(key, '')} {message}".lstrip()
    return by_key


def _paths(node: yaml.Node | None, path: Path) -> Iterator[tuple[int, Path]]:
    """Each line's number, and the path to its value. The deepest one on a line comes last."""
    if isinstance(node, yaml.MappingNode):
        for name, value in node.value:
            yield name.start_mark.line + 1, (*path, name.value)
            yield from _paths(value, (*path, name.value))
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield item.start_mark.line + 1, (*path, str(index))
            yield from _paths(item, (*path, str(index)))
