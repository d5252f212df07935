"""A network of a test's own: loopback, and a cable from `lan` to `far`."""

import shutil
import subprocess
import sys

import pytest

from tests.support.net import PATIENCE
from tests.support.process import environment

_CABLE = "ip link add lan type veth peer name far && ip link set lan up && ip link set far up"
_INSIDE = ["unshare", "--map-root-user", "--net", "sh", "-c"]


def run_apart(function, *args):
    """Call a module's function in a new process and network, or skip where none can be made."""
    env = environment()
    env["PATH"] += ":/usr/sbin:/sbin"
    prepare = f"{_CABLE} && ip link set lo up"
    if not shutil.which("unshare") or subprocess.run([*_INSIDE, prepare], env=env).returncode:
        pytest.skip("cannot make a network namespace")
    code = f"from {function.__module__} import {function.__name__} as call; call(*{args!r})"
    command = [*_INSIDE, f'{prepare} && exec "$@"', "sh", sys.executable, "-c", code]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=4 * PATIENCE)
    assert result.returncode == 0, result.stderr


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def replace_the_adapter():
    """`lan` goes, and comes back under another index, as a USB adapter does."""
    ip("link delete lan")
    subprocess.run(_CABLE, shell=True, check=True)
