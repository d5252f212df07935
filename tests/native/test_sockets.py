"""Batches of datagrams, sent by either engine's calls and read by the compiled one's."""

import errno
import random
import socket

import pytest

from aismixer.net import segments
from tests.support.net import PATIENCE, free_port, udp_socket
from tests.support.twins import ENGINES, needs_native


@pytest.fixture(params=ENGINES)
def send_runs(request):
    if request.param == "python":
        return segments.send_runs
    from aismixer.native import sockets

    return sockets.send_runs


@pytest.fixture
def receive():
    from aismixer.native.sockets import Receiver

    return Receiver(4).receive


@pytest.mark.parametrize("seed", range(10))
def test_each_line_arrives_as_a_datagram_of_its_own_in_order(send_runs, sender, seed):
    rng, near, far = random.Random(seed), sender(), sender()
    near.connect(far.getsockname())
    far.settimeout(PATIENCE)
    for _ in range(10):
        runs = [
            rng.choice([(40, 1), (40, 70), (39, 2), (41, 1), (1000, 3), (1001, 2)]) for _ in "ab"
        ]
        lines = [b"%*d\r\n" % (size - 2, n) for size, count in runs for n in range(count)]
        data = b"".join(lines)
        assert send_runs(near, data, segments.longest_run_on(near)) == (len(lines), len(data), 0)
        assert [far.recv(9999) for _ in lines] == lines


def test_sending_stops_at_the_first_failure(send_runs, sender):
    near = sender()
    near.connect(sender().getsockname())
    assert send_runs(near, b"a\n" + b"x" * 70_000 + b"\nb\n", 1)[:2] == (1, 2)
    near.connect(("127.0.0.1", free_port()))
    near.send(b"bounces")
    assert send_runs(near, b"a\n", 1) == (0, 0, errno.ECONNREFUSED)


@needs_native
@pytest.mark.parametrize("ip", ["127.0.0.1", "::1"])
def test_a_read_gives_what_recvfrom_would(receive, cleanup, ip):
    try:
        here, one, other = (cleanup.enter_context(udp_socket(ip)) for _ in range(3))
    except OSError:
        pytest.skip(f"there is no {ip}")
    sent = [(one, b"a\n"), (other, b""), (one, b"\0" * 60_000), (one, b"b"), (other, b"c\n")]
    for sock, data in sent:
        sock.sendto(data, here.getsockname())
    reads = [receive(here) for _ in range(3)]
    assert [(each.number, each.size) for each in reads] == [(4, 60_003), (1, 2), (0, 0)]
    assert reads[0].senders == [one.getsockname(), other.getsockname()]
    heard = [datagram for each in reads for datagram in each.one_by_one()]
    assert heard == [(data, sock.getsockname()) for sock, data in sent]


@needs_native
@pytest.mark.parametrize(
    ("last", "are_whole"), [(b"!b\r\n", True), (b"!b", False), (b"$b\n", False)]
)
def test_a_read_tells_whether_any_datagram_needs_a_closer_look(receive, sender, last, are_whole):
    here = sender()
    for data in (b"!a\n", last):
        here.sendto(data, here.getsockname())
    assert bool(receive(here).are_whole_lines) == are_whole


def test_a_socket_that_cannot_segment_sends_no_runs():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
        assert segments.longest_run_on(sock) == 1
