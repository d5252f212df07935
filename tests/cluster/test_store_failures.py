"""Whatever happens to the store, hubs relay, say why, and come back."""

import asyncio
from contextlib import closing

import pytest

from aismixer.cluster.claims import Claims
from tests.cluster.support import all_hear, cluster_row, member, pair, rejoined, shows
from tests.support.net import free_port
from tests.support.store import sentinel
from tests.support.tls_server import Authority
from tests.support.uplink import LOCAL, in_network, numbers, soon


def setting(name, value):
    return lambda store: store.client.config_set(name, value)


def command(*words):
    return lambda store: store.client.execute_command(*words)


FAILURES = {
    "gone": ("store_unreachable", lambda store: store.kill(), lambda store: store.start()),
    "frozen": ("store_slow", lambda store: store.freeze(), lambda store: store.thaw()),
    "full": ("store_full", setting("maxmemory", 1), setting("maxmemory", 0)),
    "replica": (
        "store_read_only",
        lambda store: store.client.execute_command("REPLICAOF", LOCAL, free_port()),
        command("REPLICAOF", "NO", "ONE"),
    ),
    "no-scripts": (
        "store_refuses",
        command("ACL", "SETUSER", "default", "-eval"),
        command("ACL", "SETUSER", "default", "+eval"),
    ),
}


@pytest.mark.parametrize("failure", FAILURES)
@in_network
async def test_hubs_relay_alone_and_then_rejoin(network, store, failure):
    (code, begin, end), out = FAILURES[failure], network.outlet("out")
    hubs = await pair(network, store, out)
    begin(store)
    for hub in hubs:
        await hub.hear(range(5))
    await asyncio.sleep(Claims.longest_delay)
    assert out.numbers == sorted([*range(5)] * 2)
    for hub in hubs:
        row, report = await shows(hub, code), hub.report()
        assert report.verdict == "check" and store.address in report.summary
        assert row.totals["unclaimed"] == 5 and row.fix
    end(store)
    await rejoined(*hubs)
    out.lines.clear()
    await all_hear(hubs, range(5, 10))
    await out.has(range(5, 10))
    assert [hub.report().verdict for hub in hubs] == ["ok", "ok"]


@in_network
async def test_what_waits_at_a_failure_leaves_before_what_follows(network, store):
    out = network.outlet("out")
    hub = await member(network, "a", store, out).start()
    store.freeze()
    await hub.hear(range(40), every=0.02)
    await out.has(range(40))
    assert numbers(out.lines) == [*range(40)]


@in_network
async def test_a_hub_starts_without_its_store_and_logs_that_once(network, store, caplog):
    store.kill()
    out = network.outlet("out")
    hub = await member(network, "a", store, out).start()
    await hub.hear([1])
    await out.has([1])
    await asyncio.sleep(100)
    assert "connection refused" in cluster_row(hub).reason
    assert (hub.report().verdict, hub.row("udpsec:pier_4").code) == ("check", "station_unknown")
    assert caplog.text.count("cluster needs a look") == 1
    store.start()
    await rejoined(hub)
    await hub.shows("udpsec:pier_4", state="down")


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 400 Bad Request\r\n\r\n",
        b"+OK\r\n",
        b":x\r\n",
        b"*1\r\n" * 5000,
        b"$3\r\n000\r\n",
    ],
    ids=["http", "always-ok", "bad-number", "deep", "always-lost"],
)
@in_network
async def test_a_server_that_is_no_store_costs_no_message(network, answer):
    async def talk(reader, writer):
        with closing(writer):
            while data := await reader.read(1 << 16):
                writer.write(answer * (data.count(b"\r\n*") + 1))

    server = network.closing(await asyncio.start_server(talk, LOCAL, port := free_port()))
    out = network.outlet("out")
    hub = await member(network, "a", {"url": f"{LOCAL}:{port}"}, out).start()
    await shows(hub, "store_garbled")
    await hub.hear(range(3))
    await out.has(range(3))
    await hub.stop()
    server.close()


@in_network
async def test_a_password_comes_from_a_file_and_a_reload_can_correct_it(network, server, caplog):
    store = server(password="right horse")
    hub = member(network, "a", store)
    await hub.start()
    assert "password" in (await shows(hub, "store_refuses")).reason
    for password, code in (("wrong horse", "store_refuses"), ("right horse", "working")):
        (hub.folder / "keys/store").write_text(f"\ufeff{password}\r\n")
        await hub.reload(cluster={**hub.config["cluster"], "password_file": "keys/store"})
        await asyncio.sleep(10)
        assert cluster_row(hub).code == code
    assert "horse" not in caplog.text + str(hub.report())


@in_network
async def test_the_manuals_user_has_enough_rights_in_another_database(network, server, write):
    rights = "~aismixer:port:* -@all +@connection +eval +time +@read +@write -@dangerous"
    store, out = server(f"user hubs on >secret {rights}"), network.outlet("out")
    keys = {"url": f"redis://hubs@{store.address}/3", "password_file": str(write("secret", "pw"))}
    await all_hear(await pair(network, keys, out), range(4))
    await out.has(range(4))
    assert list(store.client.info("keyspace")) == ["db3"]


@pytest.mark.parametrize(
    ("host", "is_trusted", "code"),
    [
        (LOCAL, True, "working"),
        ("192.0.2.1", True, "certificate_refused"),
        (LOCAL, False, "certificate_refused"),
    ],
)
@in_network
async def test_tls_checks_the_authority_and_the_name(network, server, host, is_trusted, code):
    authority, port = Authority(network.folder), free_port()
    pem = authority.issue(host)
    server(f"tls-port {port}", f"tls-cert-file {pem}", f"tls-key-file {pem}", "tls-auth-clients no")
    keys = {
        "url": f"rediss://{LOCAL}:{port}",
        "ca_file": str(authority.ca_file) if is_trusted else None,
    }
    hub = await member(network, "a", keys).start()
    await asyncio.sleep(6)
    assert (cluster_row(hub).code, cluster_row(hub).state == "idle") == (code, code == "working")


@pytest.mark.parametrize("password", [None, "secret"], ids=["open", "guarded"])
@in_network
async def test_hubs_follow_the_sentinels_to_a_new_master(network, server, write, password):
    first, second, out = server(password="secret"), server(password="secret"), network.outlet("out")
    watcher = network.closing(sentinel(network.folder, first, "mymaster", password=password))
    keys = {
        "sentinels": [f"{LOCAL}:{free_port()}", watcher.address],
        "master": "mymaster",
        "password_file": str(write("secret", "pw")),
    }
    hubs = await pair(network, keys, out)
    # The old master goes on answering, as it does for a while after a real fail-over.
    watcher.client.execute_command("SENTINEL", "REMOVE", "mymaster")
    watcher.client.execute_command("SENTINEL", "MONITOR", "mymaster", LOCAL, second.port, 1)
    await shows(hubs[0], "store_replaced")
    await rejoined(*hubs)
    watcher.kill()
    await asyncio.sleep(5)
    await all_hear(hubs, range(6))
    await out.has(range(6))
    assert len(second.client.keys("*:claim:*")) == 6 and not first.client.keys("*:claim:*")
    assert [hub.report().verdict for hub in hubs] == ["ok", "ok"]


@in_network
async def test_sentinels_that_do_not_know_the_master_say_what_to_set(network, store):
    watcher = network.closing(sentinel(network.folder, store, "mymaster"))
    hub = await member(network, "a", {"sentinels": [watcher.address]}).start()
    assert "cluster.master" in (await shows(hub, "no_master")).fix
    watcher.kill()
    await soon(lambda: "connection refused" in cluster_row(hub).reason)
