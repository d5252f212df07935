"""How the set-up page gets its first password on the image."""

import hashlib
import re
import ssl

import pytest

from aismixer.actions.credentials import CredentialFiles
from aismixer.system.passwords import hash_password, is_right

CONFIG = {"config.yaml": "admin: {listen_ip: 0.0.0.0}\n"}


@pytest.fixture
def page(host):
    return CredentialFiles(host.current / "aismixer/admin")


def test_with_no_password_the_report_says_how_to_get_in(host, page):
    report = host.boot(CONFIG | {"settings.txt": "hostname = pier\nadmin_password =\n"})
    given = page.read()
    certificate = re.match(r"(?s).*?END CERTIFICATE-----", given.tls_pem)[0]
    fingerprint = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()
    assert given.password_hash is None
    assert "Set-up page: https://pier.local:8443\n" in report
    assert f"One-time code: {given.first_code}\n" in report
    assert f"Certificate SHA-256: {fingerprint}\n" in report


def test_a_password_from_the_card_is_hashed_and_ends_the_code(host, page):
    host.boot(CONFIG)
    report = host.boot({"settings.txt": "admin_password = Süd #4 $(pier)\n"})
    assert is_right("Süd #4 $(pier)", page.read().password_hash)
    assert page.read().first_code is None and "One-time code: none" in report
    assert (host.folder / "settings.txt").read_text() == "admin_password = (stored)\n"
    assert not [p for p in host.root.rglob("*") if p.is_file() and b"(pier)" in p.read_bytes()]
    own = host.current / "aismixer/admin"
    assert not any(path.stat().st_mode & 0o077 for path in (own, *own.iterdir()))


@pytest.mark.parametrize("line", ["", "admin_password =", "admin_password = (stored)"])
def test_the_pages_own_files_survive_an_import(host, page, line):
    host.boot(CONFIG)
    page.set_password_hash(hash_password("chosen on the page"))
    before = page.read()
    files = {"config.yaml": "admin: {}\n", "settings.txt": f"hostname = quay\n{line}\n"}
    assert "Imported config.yaml, settings.txt" in host.boot(files)
    assert page.read() == before


def test_a_refused_folder_sets_no_password(host, page):
    host.boot(CONFIG)
    report = host.boot({"settings.txt": "admin_password = long enough\n", "hub.pem": "hello"})
    assert "REFUSED" in report and page.read().first_code in report


def test_a_forgotten_password_is_replaced_without_losing_the_pages_network(host, page, box):
    host.boot(CONFIG | {"settings.txt": "hostname = pier\nconsole_password = 12345678\n"})
    box.keep({"hostname": "quay"})
    on_card = (host.folder / "settings.txt").read_text()
    host.boot({"settings.txt": f"{on_card}\nadmin_password = a new password\n"})
    assert is_right("a new password", page.read().password_hash)
    assert host.read("system/hostname") == "quay\n"

    host.boot({"settings.txt": f"{on_card}# Any other change brings the card's settings back.\n"})
    assert host.read("system/hostname") == "pier\n"


def test_a_page_that_is_off_gets_no_secrets(host):
    assert "Set-up page: off" in host.boot()
    assert not (host.current / "aismixer/admin").exists()
