"""Multicast inputs, each test in a network of its own."""

import asyncio
import select
import socket
from pathlib import Path

import pytest

from aismixer.config.load import load
from aismixer.doctor.network import check_listeners
from aismixer.net.links import links
from aismixer.runtime.service import TICK, Service
from tests.support.ais import numbered
from tests.support.cable import FarEnd, add_addresses, add_second_cable
from tests.support.clock import FakeClock, run_in_fake_time, until
from tests.support.namespace import ip, replace_the_adapter, run_apart
from tests.support.net import wait_for
from tests.support.site import running_site

V4, V6, LINK_LOCAL = "239.192.0.2", "ff15::2", "ff02::1:9"
CASE = [
    b"\\s:AI0001,n:1*09\\!AIVDM,1,1,,A,14M9Sp?P000f>w0O4Q`00001P000,0*2F\r\n",
    b"\\s:AI0001,n:2*0A\\!AIVDM,1,1,,A,14M9SpOP000f>w0O4Q`00001P000,0*5F\r\n",
    b"\\s:AI0001,n:3*0B\\!AIVDM,1,1,,A,14M9SpgP000f>w0O4Q`00001P000,0*77\r\n",
]


def entry(group, interface=None, name="bus"):
    keys = f"listen_ip: '{group}', listen_port: 60002, interface: {interface or ''}"
    return f"id: {name}, {keys}" if name else keys


def relays_the_case(folder):
    add_addresses()
    with running_site(folder, entry(V4, name=None)) as site:
        site.wait(f"udp:{V4}:60002", lambda row: "lan" in row["reason"], state="quiet")
        far = FarEnd()
        far.send(b"UdPbC\0\\s:GP0001*5F\\$GPHDT,10.0,T*04", V4, 60002)
        for line in CASE:
            far.send(b"UdPbC\0" + line, V4, 60002)
        far.send(b"UdPbC\0\\c:1700000000*00\\\\s:AI0002*00\\\\n:4*00\\" + numbered(1), V4, 60002)
        *case, last = site.out.wait(4)
        assert [line.split(b"\\")[2] for line in case] == [line.split(b"\\")[2] for line in CASE]
        assert all(b",s:AI0001*" in line for line in case)
        assert last.startswith(b"\\c:1700000000,s:AI0002*")
        assert site.row(f"udp:{V4}:60002")["drops"] == {"not_ais": 1}


def test_iec_61162_450_is_relayed_with_its_tags_and_needs_no_route(tmp_path):
    run_apart(relays_the_case, str(tmp_path))


def hears_only_its_own(folder, group, other):
    add_second_cable()
    add_addresses()
    add_addresses("lan2", 2)
    inputs = entry(group, "lan", "one"), entry(group, "lan2", "two"), entry(other, None, "any")
    with running_site(folder, *inputs) as site:
        far, far2 = FarEnd(), FarEnd("far2")
        for end, to in [(far, group), (far2, group), (far, other), (far2, other)]:
            site.hears(end, to)
        expected = {
            site.offer(far, group): b"one",
            site.offer(far2, group): b"two",
            site.offer(far, other): b"any",
            site.offer(far2, other): b"any",
        }
        broadcast = site.offer(far, "192.0.2.255")
        wait_for(lambda: expected.keys() <= site.relayed())
        for number, name in expected.items():
            (line,) = [line for line in site.out.got if line.endswith(numbered(number))]
            assert b",s:%b*" % name in line
        assert broadcast not in site.relayed()
        assert not any(row["totals"].get("duplicates") for row in site.stats()["inputs"])


@pytest.mark.parametrize("groups", [(V4, "239.192.0.3"), (V6, "ff15::3"), (LINK_LOCAL, V6)])
def test_an_input_hears_only_its_own_group_and_interface(tmp_path, groups):
    run_apart(hears_only_its_own, str(tmp_path), *groups)


def heals(folder, group, interface):
    ip("link delete lan")
    with running_site(folder, entry(group, interface)) as site:
        row = site.wait("udp:bus", state="down", code="cannot_join")
        assert ("no such interface" if interface else "no network interface") in row["reason"]
        assert [finding.level for finding in check_listeners(load(site.path))] == ["FAULT"]

        ip("link add lan type veth peer name far")
        ip("link set lan up")
        ip("link set far up")
        add_addresses()
        site.hears(FarEnd(), group)
        assert [finding.level for finding in check_listeners(load(site.path))] == ["ok"]

        ip("link set far down")
        site.wait("udp:bus", state="down", code="cannot_join")
        ip("link set far up")
        site.hears(FarEnd(), group)

        replace_the_adapter()
        add_addresses()
        site.hears(FarEnd(), group)
        site.wait("udp:bus", state="receiving")


@pytest.mark.parametrize(
    ("group", "interface"), [(V4, "lan"), (V4, None), (V6, "lan"), (V6, None), (LINK_LOCAL, "lan")]
)
def test_it_heals_after_a_missing_interface_an_outage_and_a_replug(tmp_path, group, interface):
    run_apart(heals, str(tmp_path), group, interface)


def wait_until_lan_runs():
    wait_for(lambda: {"lan", "far"} <= {link.name for link in links() if link.is_running})


def in_fake_time(folder, interface, story):
    path, clock = Path(folder, "config.yaml"), FakeClock()
    path.write_text(f"udp_inputs: [{{{entry(V4, interface)}}}]")

    async def scene():
        async with Service(load(path), clock).running() as service:
            await story(service.components.inputs[0])

    add_addresses()
    wait_until_lan_runs()
    run_in_fake_time(scene(), clock)


async def hears_within_a_tick(bus):
    await asyncio.sleep(0.01)  # It first reads what the last adapter had brought.
    far, before = FarEnd(), bus.counters.totals["datagrams"]

    def has_heard():
        far.send(numbered(1), V4, 60002)
        select.select([bus.listener], [], [], 0.005)  # The cable does not run on the fake clock.
        return bus.counters.totals["datagrams"] > before

    await until(has_heard, within=1.5 * TICK, every=0.1)


def outlives_many_adapters(folder, interface):
    async def story(bus):
        # A socket may hold only 20 memberships, and those of lost links count until they are left.
        for number in [50, 50, *range(51, 72)]:
            await hears_within_a_tick(bus)
            ip("link delete lan")
            ip(f"link add lan index {number} type veth peer name far")
            ip("link set far up")
            ip("link set lan up")
            add_addresses()
            wait_until_lan_runs()

    in_fake_time(folder, interface, story)


@pytest.mark.parametrize("interface", ["lan", None])
def test_an_adapter_that_comes_back_within_a_tick_under_any_number(tmp_path, interface):
    run_apart(outlives_many_adapters, str(tmp_path), interface)


def reloads(folder):
    add_addresses()
    neighbour = socket.socket(type=socket.SOCK_DGRAM)
    with running_site(folder, "id: bus, listen_ip: 0.0.0.0, listen_port: 60002") as site:
        far = FarEnd()
        site.reload(entry(V4))
        neighbour.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        neighbour.bind(("0.0.0.0", 60002))
        site.hears(far, V4)
        site.reload(entry(LINK_LOCAL, "absent"))
        site.wait("udp:bus", state="down", code="cannot_join")
        site.reload(entry(V4, "lan"))
        site.hears(far, V4)
        assert neighbour.recv(99).startswith(b"!AIVDM")


def test_a_reload_may_change_the_group_even_to_a_missing_interface(tmp_path):
    run_apart(reloads, str(tmp_path))


def waits_for_its_port(folder):
    holder = socket.socket(type=socket.SOCK_DGRAM)
    holder.bind(("0.0.0.0", 60002))
    with running_site(folder, entry(V4, "lan")) as site:
        site.wait("udp:bus", lambda row: "does not share" in row["reason"], code="cannot_listen")
        replace_the_adapter()
        add_addresses()
        holder.close()
        site.hears(FarEnd(), V4)


def test_it_waits_for_a_port_that_is_not_shared_even_across_a_replug(tmp_path):
    run_apart(waits_for_its_port, str(tmp_path))
