"""Run a mixer under churning peers and constant reloads. Fails if memory or descriptors grow."""

import argparse
import socket
import sys
import time
from contextlib import ExitStack, closing
from itertools import count
from urllib.request import ProxyHandler, build_opener

from aismixer.udpsec import keys
from aismixer.udpsec.state import SecureLimits
from tests.support.net import free_port
from tools.load.relay import LOOPBACK, listen_on, mixer, save_config, send_to
from tools.load.traffic import Counter, Receiver, SecureStation, address_of, messages

WARM_UP = SecureLimits().active_ttl + 30
"""Abandoned sessions pile up until the first of them expire."""
MAX_GROWTH_MB = 2.0
MAX_MORE_DESCRIPTORS = 3


class Soak:
    def __init__(self, stack):
        self.ports = {name: free_port() for name in ("udp", "sec", "tcp", "serve", "http", "dead")}
        self.stations = {f"s{n}": keys.generate() for n in range(50)}
        self.sink = stack.enter_context(closing(Counter()))
        self.relay = stack.enter_context(mixer(self.config(0), self.stations))
        self.sent = 0

    def config(self, turn):
        """Each turn reorders the forwarders, and replaces one of every kind that it can."""
        ports, odd = self.ports, turn % 2
        forwarders = [
            send_to(self.sink.port, id="steady"),
            listen_on(
                ports["serve"], id="served", type="tcp_server", filter={"min_interval": 1 + odd}
            ),
            *(
                {"id": kind, "type": kind, "host": address_of(odd), "port": ports["dead"]}
                for kind in ("udp", "tcp", "mqtt")
            ),
        ]
        return {
            "udp_inputs": [listen_on(ports["udp"]), listen_on(free_port())],
            "sec_inputs": [listen_on(ports["sec"])],
            "tcp_inputs": [listen_on(ports["tcp"])],
            "forwarders": forwarders[:: -1 if odd else 1],
            "http": listen_on(ports["http"]),
        }

    def second(self, number):
        """Fifty new UDP peers, two new sessions and new TCP and HTTP clients, which all leave."""
        name = f"s{number % 50}"
        with ExitStack() as stack:
            stack.enter_context(socket.create_connection((LOOPBACK, self.ports["serve"])))
            stream = stack.enter_context(socket.create_connection((LOOPBACK, self.ports["tcp"])))
            peers = [Receiver(self.ports["udp"], address_of(50 * number + n)) for n in range(50)]
            peers += [SecureStation(self.ports["sec"], name, self.stations[name]) for _ in range(2)]
            for n, lines in enumerate(messages(260, 260 * number)):
                for line in lines:
                    peers[n % len(peers)].send(line)
                    stream.sendall(line)
                    self.sent += 1
                self.sink.drain()
                time.sleep(0.002)
            for peer in peers:
                peer.send(b"!AIVDM,2,1,1,A,never finished,0*00\n!AIVDM,1,1,,cut off")
                peer.close()
        path = ("metrics", "api/status", "api/vessels")[number % 3]
        build_opener(ProxyHandler({})).open(
            f"http://{LOOPBACK}:{self.ports['http']}/{path}"
        ).close()
        if number % 5 == 0:
            save_config(self.relay.folder, self.config(number // 5))
            self.relay.ask("mixer.reload")


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    seconds = 60 * parser.parse_args().minutes
    if seconds < WARM_UP + 90:
        parser.error(f"tables take {WARM_UP:.0f} s to fill, so give it 7 minutes or more")
    samples, began = [], time.monotonic()
    with ExitStack() as stack:
        soak = Soak(stack)
        for number in count(1):
            soak.second(number)
            time.sleep(max(0.1, began + number - time.monotonic()))
            elapsed = time.monotonic() - began
            if number % 30 == 0:
                sample = soak.relay.megabytes(), soak.relay.descriptors()
                print(f"{elapsed:4.0f} s  {sample[0]:5.1f} MB  {sample[1]} descriptors", flush=True)
                samples += [sample] if elapsed >= WARM_UP else []
                if elapsed >= seconds:
                    break
        print(f"{soak.sent:,} lines sent, and {soak.sink.drain():,} relayed")
    memory, descriptors = (
        last - first for first, last in zip(samples[0], samples[-1], strict=True)
    )
    print(f"after the warm-up: {memory:+.1f} MB, {descriptors:+} descriptors")
    is_flat = memory <= MAX_GROWTH_MB and descriptors <= MAX_MORE_DESCRIPTORS
    return 0 if is_flat and soak.sent == soak.sink.count else 1


if __name__ == "__main__":
    sys.exit(main())
