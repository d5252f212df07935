"""The set-up page's section is found whatever is wrong with the rest of the config."""

from pathlib import Path

import pytest

from aismixer.config.admin import read_admin_alone
from aismixer.config.faults import ConfigError

BROKEN = "forwarders: [{host\n"


def read(text):
    return read_admin_alone(text.encode(), Path("config.yaml"))


@pytest.mark.parametrize("rest", ["", "debug: maybe\n", BROKEN, "debug: 1\ndebug: 2\n"])
@pytest.mark.parametrize(
    "section",
    [
        "admin: {listen_port: 1234, allow_from: [192.0.2.1]}\n",
        "admin:\r\n  listen_port: 1234\r\n\r\n# Only me.\r\n  allow_from:\r\n  - 192.0.2.1\r\n",
        "admin: {\n  listen_port: 1234,\n  allow_from: 192.0.2.1\n}\n",
    ],
)
def test_all_of_it_is_read(section, rest):
    for settings in (read(section + rest), read(rest + section)):
        assert (settings.listen_port, str(*settings.allow_from)) == (1234, "192.0.2.1/32")


@pytest.mark.parametrize("text", ["", BROKEN, "admin:\n", f"{BROKEN}# admin: {{}}\n"])
def test_without_it_the_page_is_off(text):
    assert read(text) is None


def test_a_fault_in_it_is_not_passed_over():
    with pytest.raises(ConfigError, match=r"config\.yaml:3: unknown key 'alow_from'"):
        read(f"{BROKEN}admin:\n  alow_from: 192.0.2.1\n")
