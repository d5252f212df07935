"""A reload that catches a file in the middle of being saved is refused, and says why."""

import signal

import pytest

from aismixer.config import feeder_config
from aismixer.config.faults import ConfigError
from aismixer.config.half_saved import refuse_if_half_saved
from aismixer.config.load import load, load_feeder
from tests.support.ais import number_of, numbered
from tests.support.mixer import forwarders
from tests.support.net import free_port, wait_for

HEAD = "# The pier.\nstation_id: pier\n"
INPUTS = "udp_inputs:\n- {listen_ip: 127.0.0.1, listen_port: 17778}\n"
FORWARDERS = "forwarders:\n- {host: 127.0.0.1, port: 30001}\n"
FEEDER = "input: {port: /dev/ttyAIS}\n"


@pytest.fixture
def refusal(write):
    """refusal(before, after, name) is why that edit of that file is refused, or None."""

    def edit(before, after, name="config.yaml", read=load):
        config = write(HEAD + INPUTS + FORWARDERS)
        write(before, name)
        running = read(config)
        write(after, name)
        new = read(config)
        try:
            refuse_if_half_saved(new, running)
        except ConfigError as error:
            assert name in str(error) and "if it was being saved, reload again" in str(error)
            return str(error)
        return None

    return edit


@pytest.mark.parametrize(
    ("after", "why"),
    [
        ("", "empty now"),
        ("\n \n", "empty now"),
        ("# The pi", "empty now"),
        (HEAD, "every input and forwarder"),
        (HEAD + "udp_inputs:\n", "every input and forwarder"),
        (HEAD + INPUTS, "every forwarder; "),
        (HEAD + FORWARDERS, "write 'udp_inputs: []'"),
    ],
)
def test_a_config_that_is_cut_short_is_refused(refusal, after, why):
    assert why in refusal(HEAD + INPUTS + FORWARDERS, after)


@pytest.mark.parametrize(
    "after",
    [
        "forwarders: []",
        INPUTS + "forwarders: []",
        INPUTS + "forwarders:\n# - {host: 127.0.0.1, port: 30001}",
        "udp_inputs: []\n" + FORWARDERS,
        INPUTS.replace("udp_", "tcp_") + FORWARDERS,
    ],
)
def test_a_config_may_say_that_it_has_nothing(refusal, after):
    assert refusal(HEAD + INPUTS + FORWARDERS, after) is None


@pytest.mark.parametrize("text", ["", HEAD, INPUTS, FORWARDERS])
def test_a_config_that_had_nothing_to_lose_is_accepted(refusal, text):
    assert refusal(text, text) is None


@pytest.mark.parametrize(
    ("name", "text"), [("udp_alias_map.yaml", "127.0.0.2: mast"), ("feeders/mast.yaml", FEEDER)]
)
def test_another_file_of_the_mixers_may_not_become_empty_unless_it_says_so(refusal, name, text):
    assert "empty now" in refusal(text, "", name)
    assert refusal(text, "{}", name) is None
    assert refusal("", "", name) is None


@pytest.mark.parametrize(
    ("name", "text"), [("config.yaml", f"feeder:\n  {FEEDER}"), ("feeders/feeder.yaml", FEEDER)]
)
def test_a_feeder_refuses_an_empty_file_but_may_lose_its_input(refusal, name, text):
    def read(config):
        return load_feeder(feeder_config.read_section(config))

    assert "empty now" in refusal(text, "", name, read)
    assert refusal(text, "{}", name, read) is None


def test_a_mixer_goes_on_relaying_and_reports_the_refusal(mixer, sink):
    out = sink()
    mixer.configure(forwarders(out=out)).start().path.write_text("")
    mixer.process.send_signal(signal.SIGHUP)
    mixer.process.wait_for_log("reload refused, nothing changed")
    mixer.send(numbered(1))
    assert number_of(out.wait(1)[0]) == 1 and "empty now" in mixer.stats()["reload_error"]
    mixer.reload(forwarders(out=out))
    assert mixer.stats()["reload_error"] is None


def test_a_feeder_goes_on_relaying(write, start, sink, sender):
    port, out = free_port(), sink()
    config = write(f"listen_ip: 127.0.0.1\nlisten_port: {port}\noutput: {{port: {out.port}}}")
    feeder = start("feed", "--config", config)
    config.write_text("")
    feeder.send_signal(signal.SIGHUP)
    feeder.wait_for_log("reload refused, nothing changed")
    sender().sendto(numbered(1), ("127.0.0.1", port))
    wait_for(lambda: numbered(1) in out.got)
