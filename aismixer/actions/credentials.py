"""What the set-up page may do with its own secrets."""

import re
from pathlib import Path

from aismixer.actions.protocol import ActionFailed, Credentials
from aismixer.system.page_secrets import PageSecrets

_HASH = re.compile(r"scrypt[$0-9a-f]{1,200}")


class CredentialFiles:
    """The page's TLS key, password hash and one-time code. The methods may raise OSError."""

    def __init__(self, folder: Path) -> None:
        self._secrets = PageSecrets(folder)

    def read(self) -> Credentials:
        """The TLS key and the one-time code are made if they are missing."""
        secrets = self._secrets
        return Credentials(secrets.tls_pem(), secrets.password_hash(), secrets.first_code())

    def set_password_hash(self, password_hash: str) -> None:
        if not _HASH.fullmatch(password_hash):
            raise ActionFailed("that is not a password's hash")
        self._secrets.set_password_hash(password_hash)
