"""The chart, the overview and the fleet of a whole mixer, in fake time."""

import asyncio
import json

import pytest

from aismixer.config.faults import ConfigError
from aismixer.udpsec import keys
from aismixer.web.fleet import fleet, fleet_size
from aismixer.web.overview import overview
from tests.support.ais import numbered
from tests.support.harbour import HOME, away, named, ship
from tests.support.net import free_port, udp_socket
from tests.support.uplink import LOCAL, in_network, soon

pytest.importorskip("aiohttp")
pytest.importorskip("prometheus_client")
PIER = "udpsec:pier_4"


def at(position):
    return {"lat": position[0], "lon": position[1]}


def with_page(network, **config):
    return network.hub(**{"knows": (), "http": {"listen_port": free_port()}, **config})


async def with_station(network, **config):
    hub = await with_page(network, knows=["pier_4"], **config).start()
    station = await network.station(hub).configure(position=at(HOME)).start()
    await station.connected()
    await asyncio.sleep(5)
    return hub, station


def rows_of(hub):
    report, coverage = hub.report(), hub.service.chart().summaries()
    rows = fleet(report, coverage, {}).rows
    assert fleet_size(report, coverage) == len(rows)
    return {row.name: row for row in rows}


def attention_of(hub):
    return overview(hub.report(), 0, None, None).attention


def concerns_of(hub):
    return [(each.level, each.group, each.name, each.code) for each in attention_of(hub)]


def on_map(hub):
    return [row.mmsi for row in hub.service.chart().changes_since("").vessels]


async def best_of(hub, name):
    return await soon(lambda: (found := hub.service.chart().coverage(name)) and found.best)


@in_network
async def test_a_station_tells_its_position_and_the_hubs_config_comes_first(network):
    hub, station = await with_station(network, position=at(away(50, 90)))
    station.send(ship(1, away(5, 0)))
    assert round((await best_of(hub, PIER)).nm) == 5
    await station.reload(position=at((54.6, 10.3)))
    await soon(lambda: rows_of(hub)[PIER].position == (54.6, 10.3), within=70)
    assert rows_of(hub)[PIER].best_range is None
    await hub.reload(source_positions={"uplink:pier_4": at((54, 10))})
    assert rows_of(hub)[PIER].position == (54, 10)


@in_network
async def test_a_backlog_never_reaches_the_map(network):
    hub = with_page(network, knows=["pier_4"])
    station = await network.station(hub).start()
    station.send(ship(1, HOME))
    await asyncio.sleep(30)
    await hub.start()
    await station.drained(within=120)
    station.send(ship(2, HOME))
    await soon(lambda: len(hub.all.lines) == 2)
    assert on_map(hub) == [2]


@in_network
async def test_a_reload_turns_the_chart_on_and_off(network):
    hub, page = await network.hub(knows=()).start(), {"listen_port": free_port()}
    for mmsi, http in enumerate([None, page, None, page], 1):
        await hub.reload(http=http)
        hub.send(ship(mmsi, HOME))
        await soon(lambda: len(hub.live.lines) == mmsi)  # noqa: B023
    assert on_map(hub) == [2, 4]


@in_network
async def test_the_coverage_outlasts_a_restart_if_there_is_an_archive(network):
    hub = await with_page(network, position=at(HOME), archive={}).start()
    hub.send(ship(1, away(40, 0)), *named(1, "Skua").splitlines(keepends=True))
    await asyncio.sleep(5)
    await hub.stop()
    best = await best_of(await hub.start(), "udp:roof")
    assert (round(best.nm), best.name) == (40, "SKUA")


@in_network
async def test_a_later_file_is_mentioned_once_and_harms_nothing(network, caplog):
    hub = await with_page(network, archive={}).start()
    await asyncio.sleep(5)
    await hub.stop()
    path = hub.folder / "state/coverage.sqlite"
    later = path.read_bytes()[:60] + (2).to_bytes(4) + path.read_bytes()[64:]
    path.write_bytes(later)
    await (await hub.start()).hear(range(5), every=20)
    assert caplog.text.count("the coverage is not being kept") == 1
    assert hub.report().verdict == "ok"
    await hub.stop()
    assert path.read_bytes() == later


@in_network
async def test_weak_reception_reaches_the_verdict_and_the_top_of_the_page(network):
    hub, clock = await with_page(network).start(), network.clock
    for per_minute in (12, 12, 12, 2):
        assert hub.report().verdict == "ok"
        await hub.hear(range(4 * per_minute), every=60 / per_minute)
        clock.unix_offset += 86_400
        await asyncio.sleep(62)
    assert hub.report().verdict == "check"
    assert concerns_of(hub) == [("check", "input", "udp:roof", "weak_reception")]
    assert (rows_of(hub)["udp:roof"].level, attention_of(hub)[0].fix[:17]) == (
        "check",
        "check its antenna",
    )


@in_network
async def test_one_sender_of_forty_that_stops_is_named_and_comes_first(network):
    port = free_port()
    hub = with_page(network, udp_inputs=[{"listen_ip": LOCAL, "listen_port": port}])
    await hub.start()
    senders = [network.closing(udp_socket(f"127.0.1.{n}")) for n in range(1, 41)]
    for number in range(60):
        senders[-1].sendto(numbered(number), (LOCAL, port))
        await asyncio.sleep(0.1)
    await asyncio.sleep(97)
    for sender in senders[:-1]:
        sender.sendto(numbered(0), (LOCAL, port))
    await asyncio.sleep(1)
    first, *others = rows_of(hub).values()
    assert concerns_of(hub) == [("check", "source", "udp:127.0.1.40", "source_stopped")]
    assert (first.name, first.state, first.total) == ("udp:127.0.1.40", "quiet", 60)
    assert first.age == pytest.approx(98, abs=1.5)
    assert [(each.level, each.state) for each in others] == [("ok", "receiving")] * 39


@in_network
async def test_a_thousand_stations_have_a_row_each_and_the_broken_come_first(network):
    port = {"listen_ip": LOCAL, "listen_port": free_port()}
    hub = with_page(network, uplink_inputs=[], sec_inputs=[port])
    points = (keys.public_point(keys.generate()) for _ in range(1000))
    clients = [{"name": f"s{n}", "pubkey": keys.as_text(each)} for n, each in enumerate(points)]
    (hub.folder / "authorized_keys.yaml").write_text(json.dumps({"authorized_clients": clients}))
    await (await hub.start()).hear([1])
    assert len(rows_of(hub)) == 1001 and attention_of(hub) == []
    network.clock.advance(71)
    rows = list(rows_of(hub).values())
    assert [row.level for row in rows] == ["fault"] * 1000 + ["ok"]
    assert {each.name for each in attention_of(hub)} == {row.name for row in rows[:1000]}
    assert rows[0].fix and rows[0].history is None


@in_network
async def test_ages_count_from_the_last_message(network):
    hub, station = await with_station(network)
    strict = {"id": "strict", "listen_ip": LOCAL, "listen_port": free_port(), "expect_within": 70}
    await hub.reload(udp_inputs=[*hub.config["udp_inputs"], strict])
    await hub.hear([1])
    await station.hear([2])
    await station.kill()
    await asyncio.sleep(97)
    rows = [hub.row(name) for name in ("udp:roof", "udp:strict", PIER)]
    assert [row.state for row in rows] == ["quiet", "down", "down"]
    assert [row.age for row in (*rows, *attention_of(hub))] == pytest.approx([97] * 5, abs=11)


@in_network
async def test_a_station_that_only_hears_no_ships_is_quiet_from_its_last_message(network):
    hub, station = await with_station(network)
    await station.hear([1])
    await asyncio.sleep(98)
    row = rows_of(hub)[PIER]
    assert (row.state, row.age) == ("quiet", pytest.approx(97, abs=2))


@in_network
async def test_a_busy_station_that_is_revoked_leaves_no_row_and_no_warning(network):
    hub, station = await with_station(network)
    await station.hear(range(100), every=0.05)
    await station.stop()
    hub.authorise()
    await asyncio.sleep(90)
    assert (rows_of(hub), concerns_of(hub), hub.report().verdict) == ({}, [], "ok")


@in_network
async def test_a_station_beyond_another_hub_has_a_row_and_its_own_coverage(network):
    top = await with_page(network, knows=["middle"], source_positions={PIER: at(HOME)}).start()
    middle = network.hub("middle")
    middle.configure(forwarders=[]).link_to(top)
    station = await network.station(await middle.start()).start()
    await station.connected()
    station.send(ship(1, away(5, 0)))
    assert round((await best_of(top, PIER)).nm) == 5
    rows = rows_of(top).values()
    assert [(row.name, row.link) for row in rows] == [
        ("udpsec:middle", "uplink"),
        (PIER, "relayed"),
    ]


@in_network
async def test_every_kind_of_trouble_is_listed_with_its_address_and_its_fix(network):
    hub = with_page(network)
    dead = {"id": "dead", "host": LOCAL, "port": free_port()}
    await hub.configure(forwarders=[dead], verify_checksums=True).start()
    await hub.hear(range(100), every=0.01)
    for _ in range(138):
        hub.send(numbered(0).replace(b",A,", b",B,"))
        await asyncio.sleep(0.01)
    with pytest.raises(ConfigError, match="nonsense"):
        await hub.reload(nonsense=1)
    await asyncio.sleep(2)
    attention = attention_of(hub)
    assert [(each.level, each.name, each.address) for each in attention] == [
        ("fault", "udp:dead", f"{LOCAL}:{dead['port']}"),
        ("check", "reload", ""),
        ("check", "udp:roof", f"{LOCAL}:{hub.roof}"),
    ]
    assert all(each.fix and each.reason for each in attention)
    await asyncio.sleep(60)
    refusing, damaged = hub.row("udp:dead"), hub.row("udp:roof")
    assert (refusing.history, damaged.history, damaged.lost_history) == ([100], [100], [138])
    assert refusing.lost_history[0] >= 99
