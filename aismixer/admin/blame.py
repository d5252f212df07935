"""Finds the field of a form that each fault in a config is about.

A fault names a line, and a line of the config may hold many keys. So the same config is written
out with one key on each line, and is checked in that form.
"""

from collections.abc import Iterator, Sequence

import yaml

from aismixer.actions.protocol import Problem
from aismixer.admin.forms import Field
from aismixer.config.editing import ConfigText

Path = tuple[str, ...]
WHOLE_FORM = ""


def one_key_a_line(config: ConfigText) -> str:
    return yaml.safe_dump(config.values, sort_keys=False, width=1 << 20)


def by_field(
    problems: Sequence[Problem], text: str, within: Path, fields: Sequence[Field]
) -> dict[str, str]:
    """The message for each field's key, or for `WHOLE_FORM`. The form is `within` a path."""
    paths = dict(_paths(yaml.compose(text, yaml.SafeLoader), ()))
    messages: dict[str, str] = {}
    for problem in problems:
        path = paths.get(problem.line or 0, ()) if problem.file.endswith(".yaml") else ()
        key = ".".join(path[len(within) :]) if path[: len(within)] == within else None
        field = None if key is None else _field_for(key, problem.message, fields)
        where = field.key if field else WHOLE_FORM
        messages[where] = " ".join(filter(None, [messages.get(where), _sentence(problem.message)]))
    return messages


def _field_for(key: str, message: str, fields: Sequence[Field]) -> Field | None:
    """A key that is missing has no line, but its section's fault names it."""
    named = (each for each in fields if f"needs '{each.key.rpartition('.')[2]}'" in message)
    on_line = (each for each in fields if f"{key}.".startswith(f"{each.key}."))
    return next(named, None) or next(on_line, None)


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


def _sentence(message: str) -> str:
    return f"{message}."
