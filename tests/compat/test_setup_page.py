"""The set-up page keeps a release's password and certificate, and restores its backup."""

import re
import shutil
import ssl
from zipfile import ZipFile

import pytest

from tests.compat.support.card import PAGE_PASSWORD
from tests.compat.support.release import growable_set
from tests.compat.support.service import run_line
from tests.compat.support.web import SetupPage
from tests.support.net import free_port

pytestmark = pytest.mark.since("1.1.0")


def test_what_the_page_stored_still_opens(release, card, write, serve, tmp_path):
    for library in "aiohttp", "jinja2":
        pytest.importorskip(library)
    port, folder = free_port(), tmp_path / "settings"
    shutil.copytree(card / "data/current/aismixer/admin", folder / "admin")
    stored = re.search(
        r"(?s)-+BEGIN CERT.*END CERTIFICATE-+", (folder / "admin/tls.pem").read_text()
    )
    config = write(f"admin: {{listen_port: {port}}}", folder / "config.yaml")
    server, page = serve("admin", "--config", config), SetupPage(port)

    assert not page.sign_in("not the test password")
    assert page.sign_in(PAGE_PASSWORD)
    assert page.certificate == ssl.PEM_cert_to_DER_cert(stored[0])

    assert page.restore((release.folder / "backup.zip").read_bytes())
    with ZipFile(release.folder / "backup.zip") as backup:
        names = [name for name in backup.namelist() if name != "aismixer-backup"]
        assert all((folder / name).read_bytes() == backup.read(name) for name in names)

    line = "aismixer admin --set-password --config config.yaml"
    status = run_line(line, folder, typed="a new test password\n").returncode
    assert page.sign_in("a new test password")
    observed = {"restored": growable_set(names), "--set-password": status, "SIGTERM": server.stop()}
    release.expect("setup_page/stored", observed)
