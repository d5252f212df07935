"""Memory with every limit reached, and what a station adds."""

import time
from contextlib import ExitStack, closing

from aismixer.config.mixer import Limits
from aismixer.udpsec import keys
from aismixer.udpsec.state import SecureLimits
from tests.support.ais import sentence
from tests.support.net import free_port, wait_for
from tools.bench.setups import Setup
from tools.load.relay import listen_on, mixer, send_to
from tools.load.traffic import Counter, Receiver, SecureStation, messages

STATIONS = 20
NONCES = int(10 * SecureLimits().nonce_ttl)
"""What a station at 10 messages a second has in the hub's memory. We send them faster."""


def _fill_nonces(relay, stations, line):
    for done, station in enumerate(stations, 1):
        for n in range(NONCES):
            station.send(line)
            if n % 100 == 0:
                time.sleep(0.005)
        wait_for(lambda done=done: relay.ask()["secure"]["current_nonces"] >= done * NONCES)


def _send_until(relay, peer, datagrams, is_full, pause=0.001):
    for n, datagram in enumerate(datagrams):
        peer.sock.send(datagram)
        time.sleep(pause)
        if n % 100 == 99 and is_full(relay.ask()):
            return
    raise SystemExit("a limit was never reached")


def _packed(lines, each):
    """Datagrams of `each` lines, where `lines(n)` is the n-th."""
    return (b"\n".join(map(lines, range(n, n + each))) + b"\n" for n in range(0, 10**7, each))


def _everything_full():
    """The dearest case: routing on, the longest plain keys, and fragments that fill 16 MiB."""
    limits, plain, secure = Limits(), free_port(), free_port()
    identities = {f"s{n}": keys.generate() for n in range(STATIONS)}
    with ExitStack() as stack:
        sink = stack.enter_context(closing(Counter()))
        config = {
            "udp_inputs": [listen_on(plain)],
            "sec_inputs": [listen_on(secure)],
            "forwarders": [send_to(sink.port, id="out")],
            "dedup": {"ttl": 3600},
            "routing": {
                "zones": {"all": {"include": ["*"]}},
                "routes": [{"name": "all", "from_zone": "all", "to": ["udp:out"]}],
            },
        }
        relay = stack.enter_context(mixer(config, identities))
        stations = [
            stack.enter_context(closing(SecureStation(secure, name, key)))
            for name, key in identities.items()
        ]
        _fill_nonces(relay, stations, messages(2)[1][0])
        peer = stack.enter_context(closing(Receiver(plain)))
        _send_until(
            relay,
            peer,
            _packed(lambda n: sentence(f"1,1,,A,{n:063},0"), 50),
            lambda report: report["deduplicator"]["capacity_evicted"] > limits.max_entries,
        )
        _send_until(
            relay,
            peer,
            _packed(lambda n: b"!AIVDM,2,1,%d,A,%01640d,0*00" % (n, 0), 38),
            lambda report: (
                report["assembler"]["peak_groups"] == limits.max_pending_groups
                # The kernel drops only once the input's own queue is full.
                and report["inputs"][0]["drops"].get("kernel")
            ),
            pause=0,  # Or a fast engine keeps up, and its queue never fills.
        )
        return relay.megabytes("VmHWM")


def _hub(count, busy=False):
    with Setup(secure=True, peers=count).running() as (relay, stations, _):
        if busy:
            _fill_nonces(relay, stations, messages(2)[1][0])
        cpu = relay.cpu_seconds()
        time.sleep(5)
        return relay.megabytes(), (relay.cpu_seconds() - cpu) / 5


def memory(_):
    yield "Case", "Cost"
    full = f"Every limit full, and {STATIONS} stations at 10 messages a second"
    yield full, f"{_everything_full():.0f} MB at its peak"
    (one, one_cpu), (many, many_cpu), (busy, _) = _hub(1), _hub(501), _hub(STATIONS, busy=True)
    upkeep = f"{(many_cpu - one_cpu) / 500 * 1e6:.0f} µs of CPU a second"
    yield "A hub with one station", f"{one:.0f} MB"
    yield "Each further station, while quiet", f"{(many - one) / 500 * 1024:.0f} kB, and {upkeep}"
    yield "Each station at 10 messages a second", f"{(busy - one) / STATIONS:.2f} MB"
