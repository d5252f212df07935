"""Turns a form that has been filled in into an edited config, and saves that."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from secrets import token_hex

from aismixer.actions.protocol import Actions, ChangedMeanwhile, Problem, Rejected, Saved, Settings
from aismixer.admin import field_faults, wording
from aismixer.admin.forms import Form, nested
from aismixer.config.editing import ConfigText, Plain, Value, as_plain

LONGEST_VALUE = 4096
_FIRST_KEYS = ("id", "type", "url", "host", "port", "listen_ip", "listen_port")


class FormFaults(Exception):
    """What is wrong with a form, by the key of each field, or under `field_faults.WHOLE_FORM`."""

    def __init__(self, messages: Mapping[str, str]) -> None:
        super().__init__(*messages.values())
        self.messages = messages


@dataclass(frozen=True)
class Target:
    """A form, and what it edits: entry `index` of its list, a new entry, or top-level keys."""

    form: Form
    config: ConfigText
    index: int | None = None

    @property
    def is_new(self) -> bool:
        return self.form.list_key is not None and self.index is None

    def shown(self) -> dict[str, str | None]:
        """What each field shows before anything is typed."""
        return {field.key: field.shown(self._values()) for field in self.form.fields}

    def save(self, actions: Actions, settings: Settings, typed: Mapping[str, str]) -> Saved:
        """Apply the form to the config, and save it. Raises FormFaults or ChangedMeanwhile."""
        if typed.get("digest") != settings.digest:
            raise ChangedMeanwhile("the config has changed since this form was opened")
        changes, secrets, faults = self._changes(typed)
        edited, faults_in = self._edited(changes), partial(_faults_in, actions, secrets)
        if faults:
            problems = faults_in(edited.text)
        else:
            try:
                return actions.save(edited.text, settings.digest, secrets)
            except Rejected as refusal:
                problems = refusal.problems
        if not any(problem.file for problem in problems):
            # The config itself is valid. A running mixer refuses one whose port it cannot open.
            words = " ".join(wording.sentence(problem.message) for problem in problems)
            raise FormFaults(faults or {self._port_field(): words})
        found = field_faults.by_line(problems, edited, faults_in, self._path, self.form.fields)
        if faults:  # A fault of the whole entry would only be a result of its fields' faults.
            found.pop(field_faults.WHOLE_FORM, None)
        raise FormFaults({**found, **faults})

    @property
    def _path(self) -> field_faults.Path:
        key = self.form.list_key
        if key is None:
            return ()
        return key, str(len(self.config.entries(key)) if self.index is None else self.index)

    def _port_field(self) -> str:
        return next(
            (f.key for f in self.form.fields if f.key == "listen_port"), field_faults.WHOLE_FORM
        )

    def _values(self) -> Mapping[str, Plain]:
        if self.form.list_key is None:
            return self.config.values
        if self.index is None:
            return {key: as_plain(value) for key, value in self._given().items()}
        return self.config.entries(self.form.list_key)[self.index]

    def _given(self) -> dict[str, Value]:
        """Return the preset's values for a new entry, with an id that is not in use yet."""
        unused = self.config.unused_id(self.form.list_key or "", str(self.form.given["id"]))
        return {**self.form.given, "id": unused}

    def _changes(
        self, typed: Mapping[str, str]
    ) -> tuple[dict[str, Value], dict[str, str], dict[str, str]]:
        """The changed keys, the secrets that they name, and the faults that need no check.

        Only the fields that differ from the config count, so the rest keep their spelling.
        """
        changes: dict[str, Value] = {}
        secrets, faults, shown = {}, {}, self.shown()
        for field in (each for each in self.form.fields if shown[each.key] is not None):
            text = field.typed(typed)
            if field.is_required and not text and (self.index is None or shown[field.key]):
                faults[field.key] = wording.FILL_IN
            elif text == shown[field.key]:
                continue
            elif len(text) > LONGEST_VALUE or not text.isprintable():
                faults[field.key] = "This is too long, or has an invisible character. Retype it."
            elif field.kind == "secret" and text:
                name = f"{re.sub('_file$', '', field.key)}-{token_hex(4)}"
                secrets[name], changes[field.key] = text, f"keys/{name}.secret"
            else:
                changes[field.key] = field.value_of(text)
        return changes, secrets, faults

    def _edited(self, changes: Mapping[str, Value]) -> ConfigText:
        config, key = self.config, self.form.list_key
        if key and self.index is not None:
            return config.with_entry_changed(key, self.index, nested(changes))
        if key:
            entry = {**dict.fromkeys(_FIRST_KEYS), **self._given(), **nested(changes)}
            return config.with_new_entry(key, entry)
        for name, value in nested(changes).items():
            config = config.with_value(name, value)
            if _is_hollow(config.values.get(name, "")):
                config = config.with_value(name, None)
        return config


def _faults_in(actions: Actions, secrets: Mapping[str, str], text: str) -> list[Problem]:
    try:
        actions.check(text, secrets)
    except Rejected as refusal:
        return refusal.problems
    return []


def _is_hollow(value: Plain) -> bool:
    """Whether it is a section from which every value has been removed."""
    return isinstance(value, dict) and all(map(_is_hollow, value.values()))
