"""Placeholders in a topic."""

from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.core.message import Kind
from aismixer.egress.mqtt_topic import likely_typos, topic_for
from tests.support.ais import other_nmea, sentence
from tests.support.messages import message

POSITION = b"!AIVDM,1,1,,A,13u?etPv2;0n:dDPwUM1U1Cb069D,0*24"


def passed_through(body):
    made = message(POSITION, kind=Kind.OTHER)
    made.sentences = (other_nmea(body).decode(),)
    return made


@pytest.mark.parametrize(
    ("made", "topic"),
    [
        (message(POSITION), "udp:roof/265547250/1"),
        (message(sentence("1,1,,A,5,0")), "udp:roof/none/5"),
        (message(sentence("1,1,,A,,0")), "udp:roof/none/none"),
        (passed_through("GPRMC,1"), "udp:roof/none/GPRMC"),
        (passed_through("PA/+#"), "udp:roof/none/PA%2F%2B%23"),
        (message(POSITION, source="$SYS/+/#\0%"), "%24SYS%2F%2B%2F%23%00%25/265547250/1"),
        (message(POSITION, source="udpsec:Варна {type}"), "udpsec:Варна {type}/265547250/1"),
    ],
)
def test_what_is_filled_in(made, topic):
    assert topic_for("{source}/{mmsi}/{type}", made) == topic


@given(st.text(st.integers(0, 0x10FFFF).map(chr) | st.characters(), min_size=1, max_size=20))
def test_any_name_stays_one_level_of_text(name):
    topic = topic_for("{source}", message(POSITION, source=name))
    assert topic.isprintable() and not set(topic) & set("/+#$")
    assert unquote(topic, errors="surrogatepass") == name


def test_the_longest_topic_fits():
    assert len(topic_for(64 * "{source}", message(POSITION, source=999 * "🚢")).encode()) < 1 << 16


@pytest.mark.parametrize("template", ["ais/nmea", "ais/{source}"])
def test_nothing_is_decoded_for_a_topic_that_does_not_need_it(template):
    topic_for(template, made := message(POSITION))
    assert made._summary is None and made.decoded is None


@pytest.mark.parametrize("template", ["a/{site}/{}", "{", "}{0}", "$aws/{a.b[0]!r:>9}", "a%2F"])
def test_other_braces_are_plain_text(template):
    assert topic_for(template, message(POSITION)) == template
    assert not list(likely_typos(f"{template}/{{mmsi}}{{type}}/type"))


@pytest.mark.parametrize(
    "typed", ["{MMSI}", "{msi}", "{mssi}", "{ mmsi }", "{{mmsi}}", "{mmsi", "mmsi}", "{mmsi:09d}"]
)
def test_a_misspelt_placeholder_is_valid_but_draws_a_warning(write, typed):
    pytest.importorskip("paho")
    path = write(f"forwarders:\n- type: mqtt\n  host: a\n  port: 1\n  topic: a/{typed}/b")
    (warning,) = load(path).config.forwarders[0].warnings()
    assert warning.place.line == 5
    assert warning.message == f"'{typed}' in this topic is no placeholder; did you mean '{{mmsi}}'?"


@pytest.mark.parametrize(("key", "advice"), [("qos: 2", "or 1"), ("topic: {mmsi}", "in quotes")])
def test_bad_keys(write, key, advice):
    pytest.importorskip("paho")
    with pytest.raises(ConfigError, match=advice):
        load(write(f"forwarders: [{{type: mqtt, host: a, port: 1, {key}}}]"))
