"""The keys of both ends of an uplink, in a mixer and in a feeder."""

import json
import os

import pytest

from aismixer.config.advice import recommend
from aismixer.config.faults import ConfigError
from aismixer.config.feeder_config import read_section
from aismixer.config.load import load, load_feeder
from aismixer.udpsec import keys
from tests.support.process import ROOT, aismixer
from tests.support.udpsec import HUB, OTHER, station_config

OTHER_TEXT = keys.as_text(OTHER)
INPUT = "udp_inputs: [{id: roof, listen_ip: 127.0.0.1, listen_port: 4001}]\n"
HUB_INPUT = "uplink_inputs: [{listen_ip: 0.0.0.0, listen_port: 19999}]\n"
KEYS = {
    "id": "hub",
    "type": "uplink",
    "host": "192.0.2.9",
    "port": "19999",
    "station_id": "pier_4",
    "remote_public_key": "keys/hub.pem",
}


def entry(**changes):
    """A key to a line, in the order of KEYS and then of the changes. None leaves a key out."""
    lines = [f"{key}: {value}" for key, value in (KEYS | changes).items() if value is not None]
    return "  - " + "\n    ".join(lines) + "\n"


def station(more="", **changes):
    """Its forwarder starts on line 2, so `host` is on line 4 and a further key on line 8."""
    return f"forwarders:\n{entry(**changes)}{more}"


def feeder(output="", more=""):
    return (
        f"feeder:\n  output: {{type: uplink, {output or 'host: 192.0.2.9, port: 19999'}}}\n"
        f"  station_id: pier_4\n  remote_public_key: keys/hub.pem\n  {more}\n"
    )


@pytest.fixture
def read(write, monkeypatch):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    return lambda text: load(station_config(write, text))


def first(setup):
    return setup.config.forwarders[0]


def test_the_defaults(read, tmp_path):
    setup = read(station(INPUT))
    uplink = first(setup)
    assert (uplink.name, uplink.address) == ("uplink:hub", "192.0.2.9:19999")
    assert (uplink.batch, uplink.max_age, uplink.spool.max_size) == (1, None, 10**9)
    assert uplink.spool_file == tmp_path / "station/state/spool/hub.sqlite"
    assert uplink.private_key and not setup.warnings


def test_times_and_sizes_take_units(read):
    uplink = first(read(station(batch="2.5s", max_age="7d", spool="{max_size: 1.5 GiB}")))
    assert (uplink.batch, uplink.max_age, uplink.spool.max_size) == (2.5, 604800, 3 << 29)
    assert first(read(station(batch=0))).batch == 0


def test_a_hub_in_a_list_takes_what_it_leaves_out_from_the_forwarder(read):
    own = f"{{host: c.example, remote_public_key: {OTHER_TEXT}}}"
    uplink = first(read(station(host=f"[a.example, {{host: '2001:db8::1', port: 443}}, {own}]")))
    assert [(hub.address, hub.key) for hub in uplink.remotes] == [
        ("a.example:19999", HUB),
        ("[2001:db8::1]:443", HUB),
        ("c.example:19999", OTHER),
    ]


def test_hubs_that_have_a_port_and_a_key_each_need_none_in_common(read):
    hubs = f"[{{host: a.example, port: 1, remote_public_key: {OTHER_TEXT}}}]"
    mixer = read(station(host=hubs, port=None, remote_public_key=None))
    fed = read(f"feeder: {{station_id: pier_4, output: {{type: uplink, host: {hubs}}}}}")
    for uplink in (first(mixer), first(fed.feeders["feeder"])):
        assert [(hub.address, hub.key) for hub in uplink.remotes] == [("a.example:1", OTHER)]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (station(host="[]"), 4, "must name 1 to 8 hubs"),
        (station(host=list("abcdefghi")), 4, "must name 1 to 8 hubs"),
        (station(host="a.example, b.example"), 4, "put square brackets around it"),
        (station(host="[a.example, b.example:443]"), 4, "write {host: b.example, port: 443}"),
        (station(host="\n      - a.example\n      - {port: 1}"), 6, "entry of host needs 'host'"),
        (station(host="[{host: a.example, prot: 1}]"), 4, "did you mean 'port'?"),
        (station(host="[a.example, {host: b.example, port: 1}]", port=None), 2, "needs 'port'"),
        (station(remote_public_key=None), 2, "needs 'remote_public_key'; give it a value"),
        (station(station_id=None), 2, "needs 'station_id'; give it a value"),
        (station(type="uplnk"), 3, "did you mean 'uplink'?"),
        (station(batch="500ms"), 8, "from 0 to 300 seconds, written like"),
        (station(spool="1GB"), 8, "write it like 'spool: {max_size: 1GB}'"),
        (station(spool="{max_size: 100}"), 8, "a size from 1"),
        (station(format="json"), 8, "a hub takes only NMEA; remove this line"),
        (station(host="[192.0.2.1, 192.0.2.2]", source_ip="'::1'"), 8, "both be IPv6; change one"),
        (station(entry(host="192.0.2.8")), 8, "'hub' is already used on line 2; rename one"),
        (station(entry(id=None, port=1), id=None), 7, "with that on line 2; give it an id"),
        (station(entry(id=None, port=1), id="uplink"), 8, "with that on line 2; give it an id"),
        (station(feeder(), id="feeder"), 2, "config.yaml:9); give it another id"),
        (station(HUB_INPUT, host="[192.0.2.9, localhost]"), 5, "makes a loop; change its host"),
        (station(HUB_INPUT, host="[{host: 127.0.0.1, port: 19999}]", port=1), 4, "makes a loop"),
        (HUB_INPUT + "http: {listen_ip: 0.0.0.0, listen_port: 19999}", 2, "use another port"),
        (station("private_key_file: absent.pem"), 8, "make it with `aismixer keys init`"),
        (feeder().replace("station_id", "#"), 2, "an uplink output needs 'station_id' beside it"),
        (feeder().replace("remote_", "#"), 2, "needs 'remote_public_key' beside it; add that"),
        (feeder("batch: 2").replace("uplink", "uplnk"), 2, "did you mean 'uplink'?"),
        (feeder("source_ip: '::1'"), 2, "both be IPv6; change one"),
        (feeder("batch: 2").replace("uplink", "udpsec"), 2, "only an uplink has 'batch'; set"),
    ],
)
def test_a_mistake_is_one_fault_with_its_line_and_its_fix(read, text, line, words):
    if "http:" in text:
        pytest.importorskip("aiohttp")
    with pytest.raises(ConfigError) as caught:
        read(text)
    [(place, message)] = caught.value.faults
    assert place.line == line and words in message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (station(max_age="10m"), 8, "over 600 s in an outage is dropped; remove max_age"),
        (station(batch=30), 8, "use 9 or less"),
        (feeder(more="max_age: 10m") + "forwarders: [{host: a, port: 1}]", 5, "remove max_age"),
        (station("sec_inputs: []\n" + HUB_INPUT), 9, "lists no station"),
    ],
)
def test_what_would_cost_messages_is_warned_of(read, text, line, words):
    [(place, message)] = read(f"{text}\n{INPUT}").warnings
    assert place.line == line and words in message


@pytest.mark.parametrize(
    ("more", "is_recommended"),
    [
        ("forwarders: [{host: 192.0.2.1, port: 1}]", True),
        ("forwarders: [{host: 192.0.2.1, port: 1, max_age: null}]", False),
        (station(), False),
        ("archive: {}", False),
    ],
)
def test_a_hub_that_would_discard_backlogs_is_told_of_the_archive(read, more, is_recommended):
    tips = [message for _, message in recommend(read(HUB_INPUT + more).config)]
    assert any("'archive: {}'" in tip for tip in tips) == is_recommended


def test_a_hub_takes_both_links_on_one_port_number(read):
    setup = read(HUB_INPUT + HUB_INPUT.replace("uplink", "sec"))
    assert sorted(each.protocol for each in setup.listeners) == ["tcp", "udp"]


def test_a_feeder_may_send_to_the_hub_beside_it(read):
    setup = read(HUB_INPUT + feeder("host: 127.0.0.1, port: 19999"))
    assert first(setup.feeders["feeder"]).address == "127.0.0.1:19999"


def routed(source, *targets):
    route = {"name": "out", "from_zone": "some", "to": targets}
    return f"routing: {json.dumps({'zones': {'some': {'include': [source]}}, 'routes': [route]})}\n"


@pytest.mark.parametrize("source", ["uplink:pier_4", "udpsec:pier_4", "uplink:*"])
def test_a_station_is_one_source_in_either_spelling(read, source):
    table = read(station(HUB_INPUT + routed(source, "uplink:hub"))).table
    assert table.match_target_ids("udpsec:pier_4") == (0,)
    assert table.match_target_ids("udp:pier_4") == ()


def test_a_route_outlasts_the_change_of_type(read):
    table = read(station(routed("*", "udpsec:hub", "uplink:hub"))).table
    assert (table.match_target_ids("udp:roof"), table.target_names) == ((0,), ("uplink:hub",))


def test_a_route_may_go_on_naming_it_while_it_is_paused(read):
    table = read(station(routed("*", "udpsec:hub"), paused="true")).table
    assert table.match_target_ids("udp:roof") == ()


def test_a_route_goes_to_the_udpsec_forwarder_while_there_is_one(read):
    table = read(station(entry(type="udpsec") + routed("*", "udpsec:hub"))).table
    assert table.match_target_ids("udp:roof") == (1,)


def test_every_id_gets_a_file_of_its_own_inside_the_spool_folder(read, tmp_path):
    ids = ["..", "../../up", "a/b", "a%2Fb", "a.b", "a.c", "-r", "*", "mast top"]
    ids += ["港" * 16 + "." * 48, "港" * 63 + "1", "港" * 63 + "2"]
    entries = "".join(entry(id=json.dumps(each, ensure_ascii=False)) for each in ids)
    files = [each.spool_file for each in read(f"forwarders:\n{entries}").config.forwarders]
    folder = tmp_path / "station/state/spool"
    folder.mkdir(parents=True)
    for file in files:
        file.with_name(f"{file.name}-journal").touch()
        file.touch(exist_ok=False)
    assert sorted(folder.glob("[!.]*.sqlite")) == sorted(files)


def test_only_the_id_chooses_the_spool(read):
    before = first(read(station()))
    moved = first(read(station(host="b.example", station_id="x", remote_public_key=OTHER_TEXT)))
    assert moved.spool_file == before.spool_file
    assert first(read(station(id="other"))).identity != before.identity
    assert first(read(station(batch=5, spool="{max_size: 5MB}"))).identity == before.identity


@pytest.mark.parametrize(("more", "max_age"), [("", None), ("max_age:", None), ("max_age: 60", 60)])
def test_a_feeders_uplink_has_no_max_age_unless_it_is_given_one(read, more, max_age):
    assert first(read(feeder(more=more)).feeders["feeder"]).max_age == max_age
    udpsec = read(feeder(more=more).replace("uplink", "udpsec")).feeders["feeder"]
    assert first(udpsec).max_age == first(udpsec).timing.max_age == (max_age or 10)


def test_each_feeder_has_a_spool_of_its_own(write, tmp_path, monkeypatch):
    def spool(name, more=""):
        section = read_section(station_config(write, feeder(more=more)), name)
        return str(first(load_feeder(section, name)).spool_file.relative_to(tmp_path))

    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    assert spool("feeder") == "station/state/spool/feeder.sqlite"
    assert spool("socket-1-1.3") == "station/state/spool/feeder-socket-1-1%2E3.sqlite"
    assert spool(os.fsdecode(b"k\xe4i")) == "station/state/spool/feeder-k%E4i.sqlite"
    assert spool("roof", "state_dir: disk") == "station/disk/spool/feeder-roof.sqlite"
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "given"))
    assert spool("feeder") == "given/spool/feeder.sqlite"


def test_check_reads_a_feeders_own_file(write):
    text = "output: {type: UPLINK, host: [a.example, b.example], port: 19999}\n"
    text += "station_id: pier_4\nremote_public_key: keys/hub.pem\nmax_age: 60\n"
    done = aismixer("check", "--config", station_config(write, text), check=True)
    warning, verdict = done.stdout.splitlines()
    assert "config.yaml:4: warning: " in warning
    assert verdict.endswith("ok (a feeder from a DEVICE to uplink:a.example:19999)")


def test_the_packaged_examples_work_once_they_are_uncommented(read):
    wanted = ("- id: hub", "  type:", "  host:", "  port:", "  station_id:", "  remote_public_key:")
    wanted += ("uplink_inputs:", "  - {listen_ip: 0.0.0.0, listen_port: 19999}")
    text = (ROOT / "etc/config.yaml").read_text().replace("HUB_KEY", OTHER_TEXT)
    for start in wanted:
        text = text.replace(f"# {start}", start)
    config = read(text).config
    assert [each.kind for each in (*config.inputs, *config.forwarders)] == ["udp", *2 * ["uplink"]]
