from contextlib import closing

import pytest

from tests.support.alerts import MailReceiver, WebReceiver
from tests.support.net import free_port


@pytest.fixture
def apprise(monkeypatch):
    """Any request that is not for loopback goes to a proxy that is not there."""
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return pytest.importorskip("apprise")


@pytest.fixture
def web(cleanup, apprise):
    """web() makes a receiver for json:// and other services that are posted to."""
    return lambda *args: cleanup.enter_context(closing(WebReceiver(*args)))


@pytest.fixture
def mail(cleanup, apprise):
    return cleanup.enter_context(closing(MailReceiver()))


@pytest.fixture
def urls(write):
    """urls("json://...", ...) saves the file of URLs at its usual path."""

    def save(*lines):
        path = write("".join(f"{line}\n" for line in lines).encode(), "keys/alert-urls")
        path.chmod(0o600)
        return path

    return save
