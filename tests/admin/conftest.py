import pytest

from tests.support.process import ROOT


@pytest.fixture
def box(write, cleanup, clock):
    """box(config) serves the set-up page from a thread. It starts no mixer."""
    for library in ("aiohttp", "jinja2", "ruamel.yaml"):
        pytest.importorskip(library)
    from tests.admin.box import Box

    def serve(config="{}", name="config.yaml", **options):
        return cleanup.enter_context(Box(write(config, name), clock, **options).serving())

    return serve


@pytest.fixture
def packaged():
    """packaged(port) is the config of a fresh install, with its own input port and socket."""

    def text(port):
        config = (ROOT / "etc/config.yaml").read_text()
        assert config.count("unix: {enabled: true}") == config.count("listen_port: 17778") == 1
        config = config.replace("unix: {enabled: true}", "unix: {enabled: true, socket_path: c}")
        return config.replace("listen_port: 17778", f"listen_port: {port}")

    return text
