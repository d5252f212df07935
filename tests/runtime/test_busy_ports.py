"""A port that another program holds at the start is down and retried, and the rest runs."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest

from aismixer.config import feeder_config
from aismixer.config.faults import ConfigError
from aismixer.config.load import load_feeder
from aismixer.runtime.feeder import Feeder
from aismixer.udpsec import keys
from tests.support.ais import numbered
from tests.support.clock import run_in_fake_time, until
from tests.support.net import free_port, udp_socket
from tests.support.peers import UdpCollector
from tests.support.tcp import Reader, dial, get, listen
from tests.support.udpsec import HUB_KEY

SENTENCES = [
    b"!AIVDM,1,1,,A,14M9Sp?P000f>w0O4Q`00001P000,0*2F\r\n",
    b"!AIVDM,1,1,,A,14M9SpOP000f>w0O4Q`00001P000,0*5F\r\n",
    b"!AIVDM,1,1,,A,14M9SpgP000f>w0O4Q`00001P000,0*77\r\n",
]
KINDS = ["udp_inputs", "sec_inputs", "tcp_inputs", "tcp_server", "http"]


def hold(kind, port):
    return udp_socket(port=port) if kind in ("udp_inputs", "sec_inputs") else listen(port)


def configure(mixer, out, kind, port):
    """The mixer's own input, a forwarder to `out`, and a listener of this kind on `port`."""
    entry = f"listen_ip: 127.0.0.1, listen_port: {port}"
    lists = {
        "udp_inputs": [f"id: roof, listen_ip: 127.0.0.1, listen_port: {mixer.port}"],
        "forwarders": [f"host: 127.0.0.1, port: {out.port}, tags: false"],
    }
    if kind == "tcp_server":
        lists["forwarders"].append(f"id: plotter, type: tcp_server, tags: false, {entry}")
    elif kind != "http":
        lists.setdefault(kind, []).append(entry)
    text = "".join(f"{key}: [{{{'}, {'.join(entries)}}}]\n" for key, entries in lists.items())
    text += f"http: {{{entry}}}\n" if kind == "http" else ""
    mixer.configure().path.write_text(text + "control: {unix: {enabled: true, socket_path: c}}")
    return mixer


def down(service):
    report = service.report()
    rows = [*report.inputs, *report.destinations, *report.services]
    return [row for row in rows if row.state == "down"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_busy_port_is_down_through_a_reload_and_opens_once_it_is_free(mixer, write, clock, kind):
    if kind == "http":
        pytest.importorskip("aiohttp")
    write(keys.private_pem(HUB_KEY), "keys/aismixer_private.pem")
    port = free_port()

    async def scene():
        with closing(UdpCollector()) as out, hold(kind, port) as holder:
            async with configure(mixer, out, kind, port).in_process(clock).running() as service:
                for number in range(2):
                    mixer.send(numbered(number))
                    await asyncio.sleep(30)
                    (row,) = down(service)
                    assert row.code == "cannot_listen" and f"127.0.0.1:{port}" in row.reason
                    assert "stop what holds it" in row.fix and service.report().verdict == "fault"
                    await service.reload()
                assert out.numbers() == [0, 1]

                holder.close()
                await until(lambda: not down(service), within=2)
                assert service.report().verdict == "ok"
                with pytest.raises(OSError, match="in use"):
                    hold(kind, port)

    run_in_fake_time(scene(), clock)


@pytest.mark.parametrize("kind", ["udp_inputs", "tcp_inputs", "tcp_server"])
def test_a_reload_may_move_a_busy_listener_but_not_to_another_busy_port(mixer, clock, sender, kind):
    ports, out = [free_port() for _ in range(3)], SimpleNamespace(port=sender().getsockname()[1])

    async def scene():
        with hold(kind, ports[0]), hold(kind, ports[1]):
            async with configure(mixer, out, kind, ports[0]).in_process(clock).running() as service:
                configure(mixer, out, kind, ports[1])
                with pytest.raises(ConfigError, match="already in use"):
                    await service.reload()
                configure(mixer, out, kind, ports[2])
                await service.reload()
                assert not down(service)
            hold(kind, ports[2]).close()

    run_in_fake_time(scene(), clock)


def test_a_feeder_waits_for_its_port(write, clock, sender):
    port = free_port()

    async def scene():
        with closing(UdpCollector()) as out, udp_socket(port=port) as holder:
            text = f"listen_ip: 127.0.0.1\nlisten_port: {port}\noutput: {{port: {out.port}}}"
            setup = load_feeder(feeder_config.read_section(write(text)))
            async with Feeder("feeder", setup, clock, lambda: setup).running() as feeder:
                assert [row.code for row in down(feeder)] == ["cannot_listen"]
                holder.close()
                await until(lambda: not down(feeder), within=2)
                sender().sendto(numbered(1), ("127.0.0.1", port))
                assert await until(out.numbers) == [1]

    run_in_fake_time(scene(), clock)


def test_a_process_serves_the_others_and_then_the_plotter_whose_port_was_busy(mixer, sink):
    port, out = free_port(), sink()
    with listen(port):
        configure(mixer, out, "tcp_server", port).start().send(*SENTENCES)
        assert out.wait(3) == SENTENCES
        mixer.process.wait_for_log(f"is down: cannot listen on 127.0.0.1:{port}")
    mixer.wait("tcp_server:plotter", lambda row: row["state"] != "down")
    with closing(Reader(dial(port))) as plotter:
        mixer.wait("tcp_server:plotter", lambda row: row["totals"].get("connections"))
        mixer.send(numbered(1))
        assert plotter.lines(1) == [numbered(1)]


def test_the_status_page_is_served_once_its_port_is_free(mixer, sink):
    pytest.importorskip("aiohttp")
    port = free_port()
    with listen(port):
        configure(mixer, sink(), "http", port).start().process.wait_for_log("is down")
    mixer.process.wait_for_log("is back")
    assert get(port, "/")[0] == 200 and mixer.process.stop() == 0
