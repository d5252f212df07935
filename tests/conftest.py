import gc
import random
from contextlib import ExitStack, closing
from textwrap import dedent

import pytest
from hypothesis import settings

from tests.support.clock import FakeClock
from tests.support.mixer import MixerProcess
from tests.support.net import Sink, udp_socket
from tests.support.process import Process, command

pytest.register_assert_rewrite("tests.support.twins")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SLOW = (
    # A real browser.
    "tests/admin/test_browser.py",
    "tests/web/page/",
    # A power cut or a kill at every write.
    "tests/appliance/test_imager.py::test_after_a_cut",
    "tests/appliance/test_old_card.py::test_after_a_cut",
    "tests/appliance/test_power_cuts.py",
    "tests/storage/test_crashes.py",
    "tests/updates/test_power_cuts.py",
    # Exhaustive, or at the limits of memory.
    "tests/runtime/test_pipeline_bounds.py",
    "tests/storage/test_clocks.py::test_no_jump_deletes",
    # Every release's promises, through real processes.
    "tests/compat/",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW):
        item.add_marker("slow")


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk thousands of tests again.


@pytest.fixture(autouse=True)
def seeded_jitter():
    """Back-offs in this process are the same in every run."""
    random.seed(0)


@pytest.fixture
def write(tmp_path):
    """write(text, name="config.yaml") saves a file in the test's folder, and gives its path."""

    def save(text, name="config.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
        return path

    return save


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def sink(cleanup):
    """sink() makes a UDP listener."""
    return lambda *args, **options: cleanup.enter_context(closing(Sink(*args, **options)))


@pytest.fixture
def sender(cleanup):
    """sender(ip="127.0.0.1") makes a UDP socket to send from."""
    return lambda *args: cleanup.enter_context(udp_socket(*args))


@pytest.fixture
def start(tmp_path, cleanup):
    """start("run", "--config", path, ENV="...") gives a Process that has logged that it runs."""
    started = []

    def launch(*words, ready="is running", **env):
        process = Process(command(*words), tmp_path / f"process-{len(started)}.log", **env)
        started.append(process)
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        process.wait_for_log(ready)
        return process

    return launch


@pytest.fixture
def mixer(write, start, sender):
    """mixer.configure(config).start() runs a mixer with a UDP input and a control socket."""
    return MixerProcess(write, start, sender)


@pytest.fixture
def clock():
    return FakeClock()
