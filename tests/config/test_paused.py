"""A paused input or forwarder stays in the file, and is otherwise as if it were not there."""

from aismixer.config.load import load
from aismixer.doctor.spools import check_spools
from aismixer.system.key_files import own_key
from aismixer.udpsec import keys
from tests.storage.spooling import Station
from tests.support.ais import numbered
from tests.support.process import aismixer

ROUTED = """
    udp_inputs:
      - {id: roof, listen_ip: 127.0.0.1, listen_port: 17001}
      - {id: mast, listen_ip: 127.0.0.1, listen_port: 17002, paused: true}
    forwarders:
      - {id: a, host: 192.0.2.1, port: 1, paused: true}
      - {id: b, host: 192.0.2.1, port: 2}
    routing:
      zones: {all: {include: [udp:roof, udp:mast]}}
      routes:
        - {name: both, from_zone: all, to: [udp:a, udp:b]}
        - {name: one, from_zone: all, to: [udp:a]}
    """


def test_routes_and_zones_may_go_on_naming_them(write):
    setup = load(write(ROUTED))
    assert [each.name for each in setup.config.endpoints] == ["udp:roof", "udp:b"]
    assert [listener.port for listener in setup.listeners] == [17001]
    assert list(setup.table.match_target_ids("udp:roof")) == [0]
    assert setup.warnings == []


def test_one_does_not_take_the_routes_of_a_running_one_with_its_id(write):
    setup = load(write(ROUTED.replace("id: b", "id: a").replace(", udp:b", "")))
    assert list(setup.table.match_target_ids("udp:roof")) == [0]


def test_check_counts_only_what_runs_and_still_finds_their_faults(write):
    assert "(1 input, 1 forwarder" in aismixer("check", "--config", write(ROUTED)).stdout
    result = aismixer("check", "--config", write(ROUTED.replace("port: 1,", "port: x,")))
    assert result.returncode == 78
    assert "config.yaml:5: port is 'x'" in result.stderr


def test_there_is_a_warning_if_all_are_paused(write):
    config = write("""
        udp_inputs: [{listen_ip: 127.0.0.1, listen_port: 17001, paused: yes}]
        forwarders: [{host: 192.0.2.1, port: 1, paused: yes}]
        """)
    assert [each.message for each in load(config).warnings] == [
        "every input is paused, so nothing is heard",
        "nothing is sent anywhere until you resume a forwarder",
    ]


def test_a_paused_uplinks_spool_is_no_orphan(write, tmp_path):
    station = Station(tmp_path)
    station.write()
    station.fill(40)
    station.spool.close()
    key = keys.as_text(own_key(tmp_path / "config.yaml"))
    config = write(f"""
        state_dir: {station.state_dir}
        forwarders:
          - {{id: hub, type: uplink, host: 192.0.2.1, port: 1, station_id: a, paused: true,
              remote_public_key: {key}}}
        """)
    said = [finding.text for finding in check_spools(load(config))]
    assert said == [f"the spool {station.path} holds 40 messages"]


def test_a_reload_pauses_the_only_forwarder_and_resumes_it(mixer, sink):
    out = sink()
    entry = f"forwarders: [{{host: 127.0.0.1, port: {out.port}, tags: false, paused: %s}}]"
    mixer.configure(entry % "false").start()
    mixer.reload(entry % "true")
    mixer.deliver(numbered(1))
    assert mixer.stats()["destinations"] == []
    mixer.reload(entry % "false")
    mixer.deliver(numbered(2))
    assert out.wait(1) == [numbered(2)]
