"""A join code in the set-up folder, against a running hub."""

import json
import re
import textwrap

import pytest

from aismixer.actions.card_join import TRIES_BEFORE_REPORTING, join_from_card
from aismixer.actions.local import LocalActions
from aismixer.appliance import joining
from aismixer.appliance.host import JOIN_UNIT
from aismixer.appliance.store import Store
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.joining.station import enrol
from aismixer.system import authorized_keys, key_files
from tests.support.clock import FakeClock
from tests.support.net import free_port
from tests.support.uplink import point_of


class Hub:
    def __init__(self, write, start):
        self.port, self._start = free_port(), start
        text = f"uplink_inputs: [{{listen_ip: 127.0.0.1, listen_port: {self.port}}}]\n"
        self.config = write(text, "hub/config.yaml")

    def invite(self, name, is_expired=False):
        clock = FakeClock()
        clock.unix_offset = 0 if is_expired else 10**10
        return LocalActions(self.config, clock).invite(name, "127.0.0.1", self.port)

    def start(self):
        self._start("run", "--config", self.config)


@pytest.fixture
def hub(write, start):
    return Hub(write, start)


def run_unit(host, sleep=lambda _: pytest.fail("it should not have tried again")):
    actions = LocalActions(host.current / "aismixer/config.yaml", FakeClock())
    join_from_card(actions, host.folder, Store(host.data), host, sleep)
    return (host.folder / "report.txt").read_text()


def forwarders(host):
    return load(host.current / "aismixer/config.yaml").config.forwarders


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: f"\ufeff  {text.lower()} \r\n\r\n",
        lambda text: "\r\n> ".join(textwrap.wrap(text, 30)),
        lambda text: text.replace("-", " "),
        lambda text: text.replace("-", "–"),
        lambda text: f"# AIS1-OLD\nsudo aismixer join {text}\n",
        lambda text: f"Hello AIS2 crew,\nyour code:“{text}”. It lasts 7 days.\nRegards\n",
        lambda text: 500 * "A long letter. " + text,
        lambda text: f"code={text}\n{text}\n",
    ],
)
def test_a_code_is_found_however_it_was_saved(code, saved):
    assert joining.read(saved(code.as_text()).encode(), "join.txt") == code


def test_faults_never_quote_the_code(code):
    text, other = code.as_text(), code._replace(port=1).as_text()
    for saved, fault in [
        (f"Hello\n{text[:20]}{text[21:]}", "join.txt:2: this code is mistyped"),
        (text[5:], "join.txt: it has no join code"),
        (f"{text}\n{other}", "more than one code"),
        (text.replace("AIS1", "AIS2"), "a later version"),
        ("AIS1 " * 10_000, "mistyped"),
    ]:
        with pytest.raises(ConfigError, match=fault) as caught:
            joining.read(saved.encode(), "join.txt")
        assert text[5:11] not in str(caught.value)


def test_a_code_waits_across_reboots_until_the_hub_answers(host, hub, caplog):
    caplog.set_level("INFO")
    text, waits = hub.invite("pier_4"), []
    report = host.boot({"Join.txt.txt": text, "config.yaml": "# Mine.\nstation_id: pier\n"})
    assert f"Join code: WAITING to reach the hub at 127.0.0.1:{hub.port}.\n" in report
    assert {path.name for path in host.folder.iterdir()} == {"config.yaml", "report.txt"}
    assert (host.current / "join.json").stat().st_mode & 0o077 == 0

    def until_the_power_fails(seconds):
        waits.append(seconds)
        if len(waits) == 2 * TRIES_BEFORE_REPORTING:
            raise KeyboardInterrupt

    host.opened.clear()
    with pytest.raises(KeyboardInterrupt):
        run_unit(host, until_the_power_fails)
    assert waits[0] <= 2 and 48 <= waits[-1] <= 60
    assert len(host.opened) == 1 == caplog.text.count("will be tried again")
    assert "Join code: WAITING, and still trying: cannot reach the hub" in host.boot()
    assert host.restarted == 2 * [JOIN_UNIT]

    report = run_unit(host, lambda _: hub.start())
    assert "Join code: JOINED 127.0.0.1 as 'pier_4'.\n" in report
    assert "has joined 127.0.0.1 as 'pier_4'" in caplog.text
    own_key = key_files.own_key(host.current / "aismixer/config.yaml")
    assert authorized_keys.read(authorized_keys.path_for(hub.config)) == {"pier_4": own_key}
    assert text not in host.read("join.json") + caplog.text + report

    joined = forwarders(host)
    report = host.boot()  # The card's config.yaml is as it was.
    assert "JOINED" in report and "no longer" not in report and len(host.restarted) == 2
    assert forwarders(host) == joined and [each.port for each in joined] == [hub.port]

    report = host.boot({"config.yaml": "station_id: quay\n"})
    line = re.search("no longer sends to the hub.* under forwarders: (.*)", report)[1]
    assert "no longer" not in host.boot({"config.yaml": f"forwarders:\n  {line}\n"})
    assert [(f.port, f.station_id) for f in forwarders(host)] == [(hub.port, "pier_4")]


def test_a_code_that_can_never_work_is_reported_and_dropped(host, hub, caplog):
    used, unknown = (joining.read(hub.invite(name).encode(), "") for name in ("a", "b"))
    expired = hub.invite("c", is_expired=True)
    hub.start()
    enrol(used, point_of("other"))
    for text, words in [
        (used.as_text(), "this code has already been used"),
        (expired, "this code has expired"),
        (unknown._replace(secret=bytes(12)).as_text(), "the hub does not know this code"),
    ]:
        host.boot({"join.txt": text})
        assert f"Join code: REFUSED: {words}" in run_unit(host) and words in caplog.text
        host.restarted.clear()
        assert words in host.boot() and not host.restarted
        assert json.loads(host.read("join.json"))["code"] is None and not forwarders(host)


def test_a_join_is_finished_once_a_broken_config_is_put_right(host, hub):
    config = host.current / "aismixer/config.yaml"
    config.write_text("debug: perhaps\n")
    assert "Imported join.txt" in host.boot({"join.txt": hub.invite("pier_4")})
    hub.start()
    assert "JOINED" in run_unit(host, lambda _: config.write_text("debug: no\n"))
    assert "debug: no" in config.read_text() and len(forwarders(host)) == 1
