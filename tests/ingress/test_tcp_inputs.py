from aismixer.net.tcp import MAX_CLIENTS
from tests.support.ais import number_of, numbered, sentence
from tests.support.net import free_port
from tests.support.rig import dial, listen

NAME = "tcp:comar"
FIRST, SECOND = (sentence(f"2,{n},1,A,5{n},0") + b"\r\n" for n in (1, 2))


def config(keys, out):
    return (
        f"station_id: null\ntcp_inputs: [{{id: comar, {keys}}}]\n"
        f"forwarders: [{{id: out, host: 127.0.0.1, port: {out.port}}}]\n"
        "routing:\n  zones: {z: {include: [tcp:comar]}}\n"
        "  routes: [{name: r, from_zone: z, to: [udp:out]}]"
    )


def test_a_receiver_is_dialled_until_it_answers_and_again_when_it_goes(rig, sink):
    port, out = free_port(), sink()
    mixer = rig(config(f"host: 127.0.0.1, port: {port}", out))
    assert "connection refused" in mixer.wait(NAME, lambda row: row["state"] == "down")["reason"]
    with listen(port) as receiver:
        with receiver.accept()[0] as link:
            row = mixer.wait(NAME, lambda row: row["state"] == "quiet")
            assert row["reason"] == "connected, and the receiver hears no ships"
            for byte in numbered(1):
                link.sendall(bytes([byte]))
            link.sendall(b"x" * 100_000 + b"\n" + FIRST + numbered(2).strip())
        with receiver.accept()[0] as link:
            link.sendall(SECOND + numbered(3))
            assert list(map(number_of, out.wait(3))) == [1, 2, 3]
    assert b",s:comar*" in out.got[0]
    row = mixer.wait(NAME, lambda row: row["drops"].get("incomplete_group") == 2)
    assert row["drops"]["too_long"] == 1


def test_senders_are_kept_apart_checked_and_capped(rig, sink, cleanup):
    port, out = free_port(), sink()
    keys = f"listen_ip: 127.0.0.1, listen_port: {port}, allow_from: [127.0.0.1]"
    mixer = rig(config(keys, out))
    assert mixer.row(NAME)["reason"] == "no sender is connected"
    with dial(port, "127.0.0.2") as denied:
        assert denied.recv(1) == b""
    assert mixer.row(NAME)["reason"] == "127.0.0.2 sends, but is not in allow_from"

    one, two, *_, extra = (cleanup.enter_context(dial(port)) for _ in range(MAX_CLIENTS + 1))
    assert extra.recv(1) == b""
    one.sendall(numbered(1)[:20])
    two.sendall(numbered(2))
    out.wait(1)
    one.sendall(numbered(1)[20:])
    assert list(map(number_of, out.wait(2))) == [2, 1]
    assert mixer.row(NAME)["drops"] == {"denied": 1, "too_many_clients": 1}

    mixer.reload(config(keys.replace("[127.0.0.1]", "[]"), out))
    assert one.recv(1) == b""
