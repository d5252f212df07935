"""The routing section's faults, and the warnings about a valid config."""

import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.config.routing import MAX_ZONES

ENDS = """\
udp_inputs:
- {id: roof, listen_ip: 127.0.0.1, listen_port: 4001}
forwarders:
- {id: Hub, host: 127.0.0.1, port: 4002}
"""
ROUTED = f"""{ENDS}\
routing:
  zones:
    fixed:
      include: [udp:roof]
  routes:
  - name: public
    from_zone: fixed
    to: [udp:Hub]
"""


@pytest.mark.parametrize("include", ["[udp:roof]", "udp:roof", "[udp:*]", '["*"]'])
def test_routes_are_compiled(write, include):
    setup = load(write(ROUTED.replace("[udp:roof]", include)))
    assert setup.table.match_target_ids("udp:roof") == (0,)
    assert setup.warnings == []


@pytest.mark.parametrize("text", ["routing: null", "routing:\n  zones:\n  routes:\n"])
def test_a_section_with_nothing_in_it_turns_routing_off(write, text):
    assert load(write(ENDS + text)).table is None


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("from_zone: fixed", "from_zone: fxed", "11: .*unknown zone 'fxed'; did you mean 'fixed'"),
        ("[udp:Hub]", "[udp:HUB]", "12: .*unknown target 'udp:HUB'; did you mean 'udp:Hub'"),
        ("[udp:Hub]", "[Hub]", "12: .*did you mean 'udp:Hub'"),
        ("    to: [udp:Hub]\n", "", "10: a route needs 'to'"),
        ("[udp:roof]", "[roof]", "8: .*a source such as udp:roof"),
        ("[udp:roof]", "udp:roof, udp:mast", "8: .*square brackets"),
        ("include: [udp:roof]", "union: [mobile]", "8: .*unknown zone 'mobile'"),
        ("include: [udp:roof]", "union: [fixed]", "8: zones form a cycle"),
        ("include: [udp:roof]", "{include: [], union: []}", "7: a zone needs exactly one of"),
        ("include: [udp:roof]", "", "7: a zone needs exactly one of"),
        ("routes:", "routes:\n  - {name: public, from_zone: fixed, to: []}", "11: two routes"),
        pytest.param(
            "zones:",
            "zones:" + "".join(f"\n    z{n}: {{include: []}}" for n in range(MAX_ZONES)),
            f"5: over {MAX_ZONES} zones",
            id="too many zones",
        ),
    ],
)
def test_faults(write, old, new, fault):
    with pytest.raises(ConfigError, match=f"yaml:{fault}"):
        load(write(ROUTED.replace(old, new)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [(1, "there is no input"), (1, "until you add a forwarder")]),
        (ENDS.replace("4001", "4001, allow_from: []"), [(2, "denies everyone")]),
        (ENDS.replace("127.0.0.1", "fe80::1%eth1", 1), [(2, "has been replugged")]),
        (ENDS.replace("4001", "4001, allow_from: "), [(2, "all are allowed")]),
        (ROUTED.replace("[udp:Hub]", "[]"), [(2, "udp:roof is in no route"), (4, "no route rea")]),
        (ROUTED.replace("udp:roof", "udp:roof, udp:rof"), [(8, "did you mean 'udp:roof'?")]),
        (ROUTED.replace("udp:roof", "udp:roof, udp:r*"), [(8, "no input is named 'udp:r*'")]),
        (ROUTED.replace("id: roof, ", ""), []),
        (
            ROUTED.replace("id: roof, ", "").replace("udp:roof", "udpsec:*"),
            [(2, "by giving it an id")],
        ),
        (
            ROUTED.replace("routing:", "- {host: 127.0.0.1, port: 4003}\nrouting:"),
            [(5, "give it an id and a route")],
        ),
    ],
    ids=range(10),
)
def test_warnings(write, text, expected):
    for warning, (line, words) in zip(load(write(text)).warnings, expected, strict=True):
        assert warning.place.line == line
        assert words in warning.message
