import signal
import threading

import pytest

from aismixer.udpsec import keys
from tests.support.ais import number_of, numbered, sentence
from tests.support.clock import run_in_fake_time
from tests.support.mixer import CONTROL, forwarders, routed, routing
from tests.support.net import free_port, wait_for
from tests.support.udpsec import HUB_KEY, OTHER, STATION, station_config


def numbers(sink, count):
    return [number_of(line) for line in sink.wait(count)]


def stream_across(mixer, out, change):
    """Send 0 to 999. `change` begins after 300, and ends before 900."""
    changer = threading.Thread(target=change)
    for number in range(1000):
        if number == 300:
            out.wait(300)
            changer.start()
        elif number == 900:
            changer.join()
        mixer.send(numbered(number))
        out.wait(number - 20)  # Keeps within the smallest receive buffer.


@pytest.mark.parametrize("listen", ["127.0.0.1", "0.0.0.0"])
def test_sighup_amid_1000_messages_loses_and_repeats_none(mixer, sink, listen):
    old, new = sink(), sink()
    mixer.configure("dedup: {ttl: 0.01}\n" + forwarders(old=old)).start()

    def change():
        mixer.configure(forwarders(new=new, old=old), f"listen_ip: {listen}")
        mixer.process.send_signal(signal.SIGHUP)
        mixer.process.wait_for_log("reloaded")

    stream_across(mixer, old, change)
    assert numbers(old, 1000) == list(range(1000))
    first = numbers(new, 1)[0]
    assert 300 <= first <= 900
    assert numbers(new, 1000 - first) == list(range(first, 1000))


def test_one_port_moves_between_loopback_and_every_address(mixer, sink):
    out = sink()
    mixer.configure(forwarders(out=out)).start()
    mixer.reload(forwarders(out=out), "listen_ip: 0.0.0.0")
    mixer.sender.sendto(numbered(1), ("127.0.0.2", mixer.port))
    out.wait(1)
    mixer.reload(forwarders(out=out))
    mixer.sender.sendto(numbered(2), ("127.0.0.2", mixer.port))
    mixer.send(numbered(3))
    assert numbers(out, 2) == [1, 3]


def test_a_datagram_just_after_the_old_sockets_last_read_reaches_the_new(mixer, sink, clock):
    out = sink()
    mixer.configure(forwarders(out=out))

    async def scene():
        async with mixer.in_process(clock).running() as service:
            (old,) = service.components.inputs
            close = old.close
            old.close = lambda: (mixer.send(numbered(1)), close())
            mixer.configure(forwarders(out=out), "listen_ip: 0.0.0.0")
            await service.reload()

    run_in_fake_time(scene(), clock)
    assert numbers(out, 1) == [1]


def test_reordering_keeps_each_history_and_socket(mixer, sink, sender):
    a, b = sink(), sender()
    b.settimeout(30)
    entries = [f"{{id: a, host: 127.0.0.1, port: {a.port}}}"]
    entries += [f"{{id: b, host: 127.0.0.1, port: {b.getsockname()[1]}}}"]
    mixer.configure(f"forwarders: [{', '.join(entries)}]\n" + routed("b")).start()
    mixer.send(numbered(1))
    _, came_from = b.recvfrom(999)
    mixer.reload(f"forwarders: [{', '.join(entries[::-1])}]\n" + routed("a", "b"))
    mixer.send(numbered(1), numbered(2))
    line, comes_from = b.recvfrom(999)
    assert (number_of(line), comes_from) == (2, came_from)
    assert numbers(a, 2) == [1, 2]
    assert mixer.row("udp:roof")["totals"]["datagrams"] == 3


def test_a_partial_group_outlives_a_reload(mixer, sink):
    a, b = sink(), sink()
    mixer.configure(forwarders(a=a, b=b)).start()
    for attempt in range(10):  # On a stalled machine a group may expire first, as it should.
        parts = [sentence(f"2,{n},{attempt},A,5{n}{attempt},0") + b"\r\n" for n in (1, 2)]
        mixer.configure(forwarders(b=b, a=a))
        mixer.send(parts[0])
        assert mixer.ask("mixer.reload")["ok"]
        mixer.send(parts[1])
        if (assembler := mixer.stats()["assembler"])["complete"] or not assembler["expired"]:
            break
    assert [line[line.index(b"!") :] for line in a.wait(2)] == parts


@pytest.mark.parametrize("cause", ["unknown key 'debgu'", "address already in use"])
def test_a_refused_reload_changes_nothing_and_says_why(mixer, sink, sender, cause):
    old, new, spare = sink(), sink(), free_port()
    mixer.configure(forwarders(old=old)).start()
    ports = (spare, sender().getsockname()[1])
    inputs = ", ".join(f"{{listen_ip: 127.0.0.1, listen_port: {port}}}" for port in ports)
    typo = "debgu: true\n" if "debgu" in cause else ""
    mixer.path.write_text(f"udp_inputs: [{inputs}]\n{typo}{CONTROL}{forwarders(new=new)}")
    mixer.process.send_signal(signal.SIGHUP)
    mixer.process.wait_for_log(cause)
    error = mixer.ask("mixer.reload")["error"]
    assert error["code"] == "invalid_config" and cause in error["message"]
    report = mixer.stats()
    assert cause in report["reload_error"] and report["routing"]["generation"] == 0
    sender("127.0.0.1", spare)  # What was bound on the way has been let go.
    mixer.send(numbered(1))
    assert (numbers(old, 1), new.got) == ([1], [])
    mixer.reload(forwarders(old=old))
    assert mixer.stats()["reload_error"] is None


def test_a_reload_ends_run_time_routing_and_names_what_needs_a_restart(mixer, sink):
    config = forwarders(a=sink(), b=sink()) + routed("a", "b")
    mixer.configure(config).start().ask("routing.replace", routing=routing("b"))
    result = mixer.reload(config, control="\n" + CONTROL)
    assert result["notes"] == [
        "the config's routing has replaced the routing that was set at run time"
    ]
    assert (result["routing"]["generation"], result["routing"]["target_ids"]) == (
        2,
        ["udp:a", "udp:b"],
    )
    (note,) = mixer.reload(config, control="")["notes"]
    assert note.endswith("a change under 'control' needs a restart")


def test_aliases_and_debug_are_reloaded(mixer, sink, write):
    out = sink()
    inputs = f"udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {mixer.port}}}]\n"
    config = f"station_id: null\n{inputs}{CONTROL}{forwarders(out=out)}"
    mixer.configure().path.write_text(config)
    mixer.start().send(numbered(1))
    out.wait(1)
    write("127.0.0.1: mast", "udp_alias_map.yaml")
    write(config + "debug: true")
    assert mixer.ask("mixer.reload")["ok"]
    mixer.send(numbered(2))
    assert b"s:mast" in out.wait(2)[1]
    mixer.process.wait_for_log("out udp:out")
    assert mixer.process.log.count("!AIVDM") == 2


def test_a_session_outlives_a_reload_but_not_its_revocation(mixer, sink, write, start):
    def authorize(**stations):
        entries = (f"{{name: {n}, pubkey: {keys.as_text(key)}}}" for n, key in stations.items())
        write(f"authorized_clients: [{', '.join(entries)}]", "authorized_keys.yaml")

    def say(number):
        mixer.sender.sendto(numbered(number), ("127.0.0.1", station_port))

    a, b, hub_port, station_port = sink(), sink(), free_port(), free_port()
    write(keys.private_pem(HUB_KEY), "keys/aismixer_private.pem")
    authorize(pier_4=STATION)
    secure = f"sec_inputs: [{{id: sec, listen_ip: 127.0.0.1, listen_port: {hub_port}}}]\n"
    mixer.configure(secure + forwarders(a=a, b=b)).start()
    station = station_config(
        write,
        f"udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {station_port}}}]\n"
        f"forwarders: [{{type: udpsec, host: 127.0.0.1, port: {hub_port}, "
        "station_id: pier_4, remote_public_key: keys/hub.pem}]",
    )
    start("run", "--config", station)
    say(1)
    row, before = mixer.wait("udpsec:pier_4", total=1), mixer.stats()["secure"]
    assert row["state"] == "receiving" and row["per_minute"] > 0 and row["last_heard"] >= 0
    assert row["address"].startswith("127.0.0.1")

    authorize(pier_5=OTHER, pier_4=STATION)
    mixer.reload(secure + forwarders(b=b, a=a))
    say(2)
    assert numbers(a, 2) == [1, 2]
    after = mixer.stats()["secure"]
    lives = [name for name in before if "nonce" not in name and "touch" not in name]
    assert [after[name] for name in lives] == [before[name] for name in lives]

    authorize(pier_5=OTHER)
    mixer.reload(secure + forwarders(b=b, a=a))
    assert mixer.stats()["secure"]["current_active"] == 0 and not mixer.row("udpsec:pier_4")
    say(3)
    wait_for(lambda: mixer.row("udpsec:sec")["drops"])
    mixer.send(numbered(4))
    assert numbers(a, 3) == [1, 2, 4]
