"""The set-up page's own secrets: its TLS key, its password's hash, and its one-time code."""

import hmac
import re
import secrets
import socket
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from aismixer.system.files import write_atomically
from aismixer.udpsec import keys

OWN_FOLDER = "admin"
"""The page's own files are here, beside the config. No config may name them, nor any backup."""
_CODE_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


class PageSecrets:
    """The files of secrets, which only the folder's owner can read. Methods may raise OSError."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def tls_pem(self) -> str:
        """The certificate and its key, which are made if they are missing."""
        return self._read("tls.pem") or self._write("tls.pem", _new_tls_pem())

    def fingerprint(self) -> str:
        """The certificate's SHA-256, as a browser shows it. Raises ValueError if it is damaged."""
        return fingerprint_of(self.tls_pem())

    def password_hash(self) -> str | None:
        return self._read("password")

    def first_code(self) -> str | None:
        """Return the one-time code, made if it is missing, or None once there is a password."""
        if self.password_hash():
            return None
        return self._read("first-code") or self._write("first-code", _new_code())

    def set_password_hash(self, password_hash: str) -> None:
        self._write("password", password_hash)
        (self._folder / "first-code").unlink(missing_ok=True)

    def _read(self, name: str) -> str | None:
        with suppress(FileNotFoundError):
            return (self._folder / name).read_text("ascii", "replace").strip() or None
        return None

    def _write(self, name: str, text: str) -> str:
        self._folder.mkdir(0o700, exist_ok=True)
        write_atomically(self._folder / name, f"{text}\n".encode(), 0o600)
        return text


def fingerprint_of(pem: str) -> str:
    """Return the certificate's SHA-256, as a browser shows it."""
    return x509.load_pem_x509_certificate(pem.encode()).fingerprint(hashes.SHA256()).hex()


def is_right_code(typed: str, code: str) -> bool:
    """Compare what was typed with the one-time code, ignoring case, spaces and hyphens."""
    typed, code = (re.sub(r"[^A-Z0-9]", "", text.upper()) for text in (typed, code))
    return bool(code) and hmac.compare_digest(typed, code)


def _new_code() -> str:
    return "-".join("".join(secrets.choice(_CODE_LETTERS) for _ in range(4)) for _ in range(3))


def _new_tls_pem() -> str:
    """Make a self-signed certificate and its key.

    No browser trusts it anyway, so it is valid at all times, whatever the clock says.
    """
    key = keys.generate()
    host = socket.gethostname().encode("ascii", "ignore").decode()[:50] or "aismixer"
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    names = x509.SubjectAlternativeName([x509.DNSName(host), x509.DNSName(f"{host}.local")])
    certificate = (
        x509.CertificateBuilder(
            issuer_name=name,
            subject_name=name,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=datetime(1970, 1, 2),
            not_valid_after=datetime(9999, 12, 31),
        )
        .add_extension(names, critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return (certificate.public_bytes(Encoding.PEM) + keys.private_pem(key)).decode().strip()
