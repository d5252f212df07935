"""The files `keys/NAME.secret`, in which the page keeps what must not be in the config."""

import re
from collections.abc import Mapping

from aismixer.actions.protocol import ActionFailed
from aismixer.actions.settings_folder import Files
from aismixer.config.secrets import MAX_SECRET

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")
_MOST_AT_ONCE = 8


def secret_files(secrets: Mapping[str, str]) -> dict[str, bytes]:
    if len(secrets) > _MOST_AT_ONCE or not all(map(_NAME.fullmatch, secrets)):
        raise ActionFailed("a secret's name is not valid")
    if any(len(text) > 2 * MAX_SECRET for text in secrets.values()):
        raise ActionFailed("that password or token is too long")
    return {
        f"keys/{name}.secret": f"{text}\n".encode(errors="replace")
        for name, text in secrets.items()
    }


def left_unused(before: Files, after: Files) -> set[str]:
    """Return the secret files that a change leaves unused, and that can be removed.

    These are the ones that are new, or were named before, and that no file names afterwards, even
    in a comment. An old one that was never named stays, since someone may be about to use it.
    """
    old_text, new_text = _text_of(before), _text_of(after)
    secrets = (name for name in after if name.startswith("keys/") and name.endswith(".secret"))
    return {
        name
        for name in secrets
        if (name not in before or name.encode() in old_text) and name.encode() not in new_text
    }


def _text_of(files: Files) -> bytes:
    return b"\n".join(data for name, data in files.items() if not name.startswith("keys/"))
