import pytest

from aismixer import __version__
from tests.support.process import aismixer


def test_a_good_config_is_summed_up_after_its_warnings(write):
    path = write("udp_inputs: [{listen_ip: 127.0.0.1, listen_port: 4001}]\nforwarders:\n")
    result = aismixer("check", "--config", path)
    assert result.returncode == 0
    assert result.stdout.splitlines() == [
        f"{path}:2: warning: nothing is sent anywhere until you add a forwarder",
        f"{path}: tip: after a lost fragment, parts of two ships' messages can be joined; "
        "add the line 'assembly: guarded' to prevent that",
        f"{path}: ok (1 input, 0 forwarders, no routing)",
    ]


@pytest.mark.parametrize("verb", ["check", "run"])
def test_a_bad_config_exits_78_with_every_fault_and_no_traceback(write, verb):
    path = write('debug: "\\e[2J"\nstaton_id: a\n')
    result = aismixer(verb, "--config", path)
    assert result.returncode == 78
    first, second = result.stderr.splitlines()
    assert first.startswith(f"{path}:1: debug is '\\x1b[2J', but must be true or false")
    assert second == f"{path}:2: unknown key 'staton_id'; did you mean 'station_id'?"


def test_version_and_wrong_usage():
    assert aismixer("--version").stdout == f"aismixer {__version__}\n"
    assert aismixer().returncode == aismixer("chekc").returncode == 2
