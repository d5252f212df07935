"""The stations, two clustered hubs, their store, and the consumers on shore."""

import json
import re
import threading
import time
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from operator import xor
from pathlib import Path
from typing import Any

from tools.drill import network, sinks
from tools.drill.background import in_background, wait_until
from tools.drill.cluster.store import MASTER, Store
from tools.drill.configs import anywhere, authorise, new_key
from tools.drill.network import SHORE, Host
from tools.drill.programs import Program, new_broker
from tools.drill.sandbox import FOLDER
from tools.drill.system.alert_audit import news_in
from tools.drill.system.books import Books
from tools.drill.system.clocks import give_own_clock
from tools.drill.system.observer import Observer
from tools.drill.system.plan import AGGREGATOR, BROKER, HUBS, PLOTTER, Kind, Pace, Station
from tools.drill.system.receivers import Receivers
from tools.drill.system.usage_audit import ARCHIVE_SIZE, SPOOL_SIZE
from tools.drill.uplink.audit import Sentences
from tools.drill.uplink.site import RECEIVER_PORT, UPLINK_PORT, is_listening, mount_disk, new_mixer

PORTS = {PLOTTER: 4001, AGGREGATOR: 4005, BROKER: 1883}
_WEBHOOK_PORT = 8000
_HUB_HOSTS = {name: Host(name, subnet) for subnet, name in enumerate(HUBS, 5)}
_TAG = re.compile(rb"\\([^\\*]*)\*([0-9A-F]{2})\\")


class SystemSite:
    def __init__(
        self,
        cast: Sequence[Station],
        traffic: Iterator[Sentences],
        seed: int,
        pace: Pace,
        engine: str,
        released: Path | None,
    ) -> None:
        """`released` is a folder with the source of 1.0.0."""
        network.build()
        for host in (*_HUB_HOSTS.values(), MASTER):
            network.add(host)
        self._engine, self._released = engine, released
        self.books = Books({each.name: each for each in cast})
        self.receivers = Receivers(traffic, self.books, seed)
        self.store, self.broker = Store(()), new_broker()
        self._hub_keys = {name: new_key(name) for name in HUBS}
        authorise({each.name: new_key(each.name) for each in cast})
        hubs = [self._new_hub(name, pace) for name in HUBS]
        stations = [self._new_station(each, subnet) for subnet, each in enumerate(cast, 20)]
        self.mixers = {mixer.name: mixer for mixer in (*hubs, *stations)}
        self.observers = {name: Observer(mixer, self.books) for name, mixer in self.mixers.items()}
        for mixer in self.mixers.values():
            mount_disk(mixer.name)
            give_own_clock(mixer)
        self._listen()

    def start_mixer(self, name: str) -> None:
        mixer = self.mixers[name]
        mixer.start()
        if not wait_until(lambda: mixer.process.poll() is not None or is_listening(mixer)):
            raise RuntimeError(f"{name} does not start")
        if mixer.process.returncode is not None:
            raise RuntimeError(f"{name} exits with {mixer.process.returncode}")
        if name in self.books.stations:
            self.receivers.plug(mixer.host)

    def _new_hub(self, name: str, pace: Pace) -> Program:
        (urls := FOLDER / f"{name}-urls").write_text(f"json://{SHORE.ip}:{_WEBHOOK_PORT}/{name}")
        forwarders = {PLOTTER: {}, AGGREGATOR: {"type": "tcp"}, BROKER: {"type": "mqtt", "qos": 1}}
        return new_mixer(
            name,
            _HUB_HOSTS[name],
            engine=self._engine,
            cluster={**self.store.settings(), "hub": name},
            uplink_inputs=[anywhere(UPLINK_PORT)],
            sec_inputs=[anywhere(UPLINK_PORT)],
            forwarders=[
                {"id": sink, "host": SHORE.ip, "port": PORTS[sink], **more}
                for sink, more in forwarders.items()
            ],
            archive={"max_size": ARCHIVE_SIZE},
            alerts={"urls_file": str(urls), "after": pace.alert_after},
        )

    def _new_station(self, station: Station, subnet: int) -> Program:
        network.add(host := Host(station.name, subnet))
        hubs = [
            {"host": _HUB_HOSTS[name].ip, "remote_public_key": self._hub_keys[name]}
            for name in sorted(HUBS, key=lambda name: name != station.hub)
        ]
        link: dict[str, Any] = {"type": "udpsec", **hubs[0]}
        if station.kind is Kind.UPLINK:
            link = {"type": "uplink", "host": hubs, "spool": {"max_size": SPOOL_SIZE}}
        mixer = new_mixer(
            station.name,
            host,
            engine=self._engine,
            tcp_inputs=[{"id": "roof", "listen_ip": "127.0.0.1", "listen_port": RECEIVER_PORT}],
            forwarders=[{"id": "hub", "port": UPLINK_PORT, "station_id": station.name, **link}],
        )
        if station.kind is Kind.RELEASED and self._released:
            config = json.loads(mixer.config.read_text())
            del config["engine"], config["state_dir"], config["assembly"]
            mixer.config.write_text(json.dumps(config))
            mixer.folder = self._released
        return mixer

    def _listen(self) -> None:
        def into(sink: str) -> sinks.Deliver:
            """A thread reads each connection."""
            return lambda line: self._note(sink, threading.get_ident(), line)

        with SHORE.entered():
            sinks.listen_udp_with_senders(
                PORTS[PLOTTER], lambda line, hub: self._note(PLOTTER, hub, line)
            )
            self.aggregator = sinks.Aggregator(PORTS[AGGREGATOR], into(AGGREGATOR))
            sinks.subscribe("ais/nmea", into(BROKER))
            in_background(_webhook(self.books).serve_forever)

    def _note(self, sink: str, stream: Hashable, line: bytes) -> None:
        """A TAG block whose checksum is wrong stays on, so the audit finds the line corrupt."""
        if (tag := _TAG.match(line)) and reduce(xor, tag[1], 0) == int(tag[2], 16):
            line = line[tag.end() :]
        self.books.note_line(sink, stream, line.decode("latin-1").rstrip(), time.time())


def _webhook(books: Books) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            books.news.extend(news_in(alert["message"], self.path.strip("/"), time.time()))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    return ThreadingHTTPServer(("", _WEBHOOK_PORT), Handler)
