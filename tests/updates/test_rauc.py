"""image/bundle signs, and the real RAUC checks. Only image/test can have it install."""

import os
import shutil
import subprocess

import pytest

from aismixer.updates.rauc import Bundle, NotInstalled, Rauc, explain
from tests.support.process import ROOT

needs_rauc = pytest.mark.skipif(
    not (shutil.which("rauc") and shutil.which("mksquashfs")), reason="needs rauc and mksquashfs"
)


def run(*words):
    path = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
    return subprocess.check_output(words, env=path, stderr=subprocess.DEVNULL, text=True).strip()


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    for name in ("owner", "stranger"):
        request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={name}".split()
        run("openssl", *request, "-out", folder / f"{name}.pem", "-keyout", folder / f"{name}.key")
    (about := folder / "root/etc/aismixer-image").mkdir(parents=True)
    for name, data in (("version", b"2.0\n"), ("board", b"arm64\n"), ("more", os.urandom(9000))):
        (about / name).write_bytes(data)
    run("mke2fs", "-q", "-t", "ext4", "-d", folder / "root", folder / "a.ext4", "4M")
    run(ROOT / "image/bundle", folder / "a.ext4", folder / "owner.pem", folder / "owner.key")
    return folder


def trusting(certificate, folder):
    config = (ROOT / "image/overlay/etc/rauc/system.conf").read_text()
    config = config.replace("/data/current/system/update_certificate.pem", str(certificate))
    (folder / "system.conf").write_text(config.replace("/data/updates/rauc", str(folder)))
    return Rauc(folder / "system.conf")


@needs_rauc
def test_a_good_bundle_names_its_version_and_board(made, tmp_path):
    rauc = trusting(made / "owner.pem", tmp_path)
    assert rauc.inspect(made / "a.raucb") == Bundle("2.0", "aismixer-arm64")


@needs_rauc
@pytest.mark.parametrize(
    ("spoil", "trusted", "code"),
    [
        (lambda data: data, "stranger", "bundle_untrusted"),
        (lambda data: data[: -8 - int.from_bytes(data[-8:])], "owner", "bundle_unsigned"),
        (lambda data: data[:5000], "owner", "bundle_unsigned"),
        (lambda data: data[:-100], "owner", "bundle_unsigned"),
        (lambda data: data.replace(b"version=2.0", b"version=9.0"), "owner", "bundle_damaged"),
        (lambda data: data[:-30] + bytes(8) + data[-22:], "owner", "bundle_damaged"),
        (lambda data: b"<html>Not found</html>", "owner", "not_a_bundle"),
        (lambda data: b"", "owner", "not_a_bundle"),
    ],
)
def test_a_bad_bundle_is_refused_with_its_cause(made, tmp_path, spoil, trusted, code):
    (bundle := tmp_path / "Signature size.raucb").write_bytes(
        spoil((made / "a.raucb").read_bytes())
    )
    with pytest.raises(NotInstalled) as refusal:
        trusting(made / f"{trusted}.pem", tmp_path).inspect(bundle)
    assert (refusal.value.outcome, refusal.value.reason.code) == ("refused", code)


def test_a_url_is_never_quoted_since_it_may_hold_a_token():
    url = "https://example.net/a.raucb?token=secret"
    assert "secret" not in str(explain(f"Failed to stream bundle {url}: no route", url))


@pytest.mark.parametrize(
    ("error", "outcome", "cause"),
    [
        ("Invalid bundle format: Signature size (80) exceeds bundle size", "refused", "cut short"),
        ("signature verification failed: Verify error: self-signed", "refused", "not signed by"),
        ("Failed to stream bundle URL: not found: unexpected HTTP error code 404", "failed", "404"),
        ("Failed to stream bundle URL: range requests not supported by server", "failed", "Range"),
        ("Failed to stream bundle URL: server not responding", "failed", "not responding"),
        ("LastError: Failed mounting bundle: Failed to load dm table: too long", "failed", "table"),
    ],
)
def test_the_log_of_a_download_does_not_hide_the_cause(error, outcome, cause):
    log = (
        "rauc-Message: 00:16:09.770: Remote URI detected, streaming bundle...\n\n"
        "(process:171): rauc-nbd-WARNING **: 00:16:09.921: using HTTP/1 for streaming\n"
        "rauc-nbd-Message: 00:16:09.961: the nbd server was stopped\n"
    )
    refusal = explain(log + error, "URL")
    assert refusal.outcome == outcome and cause in str(refusal)
