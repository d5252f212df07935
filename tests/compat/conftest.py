"""Runs each test once for every release that has a folder here."""

import json
import shutil
from functools import partial

import pytest

from tests.compat.support.card import unpack
from tests.compat.support.harbour import open_harbour
from tests.compat.support.release import RECORDING, releases
from tests.compat.support.service import running


def pytest_configure(config):
    config.addinivalue_line("markers", "since(version): the first release that made this promise")


def pytest_generate_tests(metafunc):
    if "release" in metafunc.fixturenames:
        since = metafunc.definition.get_closest_marker("since")
        metafunc.parametrize("release", releases(*since.args if since else ()), ids=str)


def pytest_collection_modifyitems(items):
    """While an old release is recorded again, the tests of later ones are left out."""

    def is_too_new(item):
        since = item.get_closest_marker("since")
        return since and not releases(*since.args)

    if RECORDING:
        items[:] = [item for item in items if not is_too_new(item)]


def pytest_sessionfinish(session):
    """A test that is skipped records nothing, and would then fail wherever it does run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if RECORDING and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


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
def card(release, tmp_path):
    """The card that the release's importer set up."""
    card = tmp_path / "card"
    for partition, entries in json.loads((release.folder / "card.json").read_text()).items():
        (card / partition).mkdir(parents=True)
        unpack(entries, card / partition)
    (card / "etc").mkdir(exist_ok=True)
    (card / "etc/shadow").write_text("admin:!:1::\n")
    return card


@pytest.fixture
def harbour(release, keys, write, serve, sink, cleanup):
    """harbour(more_config="") starts a mixer that has every kind of row in its report."""
    return partial(open_harbour, release, keys, write, serve, sink, cleanup)
