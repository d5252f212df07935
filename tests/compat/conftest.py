"""Runs each test once for every release that has a folder here."""

import shutil
from functools import partial

import pytest

from tests.compat.support.harbour import open_harbour
from tests.compat.support.release import releases
from tests.compat.support.service import running


def pytest_configure(config):
    config.addinivalue_line("markers", "since(version): the first release that made this promise")


def pytest_generate_tests(metafunc):
    if "release" in metafunc.fixturenames:
        since = metafunc.definition.get_closest_marker("since")
        metafunc.parametrize("release", releases(*since.args if since else ()), ids=str)


@pytest.fixture
def serve(tmp_path, cleanup):
    """serve("run", "--config", path) gives a Process that has said that it is ready."""
    return lambda *words: cleanup.enter_context(running(words, tmp_path))


@pytest.fixture
def keys(release, tmp_path):
    """A folder with the release's key files, for a hub and for the station pier_4."""
    folder = shutil.copytree(release.folder / "keys", tmp_path / "released")
    for private_key in folder.glob("*/keys/*.pem"):
        private_key.chmod(0o600)  # Git does not keep this mode.
    return folder


@pytest.fixture
def harbour(release, keys, write, serve, sink, cleanup):
    """harbour(more_config="") starts a mixer that has every kind of row in its report."""
    return partial(open_harbour, release, keys, write, serve, sink, cleanup)
