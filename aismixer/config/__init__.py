"""YAML in, frozen typed values out. Whatever leaves this package has been validated."""

import pwd
from pathlib import Path

DEFAULT_PATH = Path("/etc/aismixer/config.yaml")
SERVICE_USER = "aismixer"


def service_account(path: Path) -> pwd.struct_passwd | None:
    """The installed service's account, if `path` is one of that service's files."""
    if not path.resolve().is_relative_to(DEFAULT_PATH.parent.resolve()):
        return None
    try:
        return pwd.getpwnam(SERVICE_USER)
    except KeyError:
        return None
