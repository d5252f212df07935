"""Join codes, the invitations file, and the exchange by which a station joins a hub."""

import json
import shutil
import time
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest
import yaml

from tests.compat.support.peers import port_of, tcp_listener
from tests.compat.support.secure_peers import public_key
from tests.compat.support.service import printed_by, run_line
from tests.compat.support.shapes import typed
from tests.compat.support.uplink_peers import Hub, Station, join_code, key_hash, parse_join_code
from tests.support.net import free_port

pytestmark = pytest.mark.since("1.1.0")


def test_a_hub_honours_released_invitations_and_makes_new_ones(release, keys, write, serve):
    hub, port = keys / "hub", free_port()
    codes = json.loads((release.folder / "join-codes.json").read_text())
    shutil.copyfile(release.folder / "invitations.json", hub / "invitations.json")
    write("authorized_clients: []", hub / "authorized_keys.yaml")
    inputs = f"uplink_inputs: [{{listen_ip: 127.0.0.1, listen_port: {port}}}]"
    config = "--config", write(inputs, hub / "config.yaml")
    serve("run", *config)

    def answer_to(name, owner="station"):
        secret = b64encode(parse_join_code(codes[name])["secret"]).decode()
        with Station(port) as station:
            station.send_line({"version": 1, "secret": secret, "key": public_key(keys / owner)})
            return station.read_line()

    listed = [line.split()[0] for line in printed_by("keys", "invitations", *config).splitlines()]
    printed_by("keys", "cancel", "unwanted", *config)
    answers = {
        "first": answer_to("buoy"),
        "repeated": answer_to("buoy"),
        "with another key": answer_to("buoy", owner="hub"),
        "expired": answer_to("late"),
        "cancelled": answer_to("unwanted"),
    }
    with Station(port, keys / "station") as station:
        station.hello("buoy")
        station.take("W")

    words = "keys", "invite", "new", "--hub", "hub.example.net:443", "--expires", "2h"
    (line,) = printed_by(*words, *config).splitlines()
    code, path = parse_join_code(line), hub / "invitations.json"
    stored = json.loads(path.read_text())
    invitations = {each["name"]: each for each in stored["invitations"]}
    assert code["pin"] == key_hash(hub)[:16]
    assert invitations["new"]["secret_hash"] == sha256(code["secret"]).hexdigest()
    assert abs(invitations["new"]["expires"] - 7200 - time.time()) < 300
    assert invitations["buoy"]["key"] == public_key(keys / "station")
    observed = {
        "listed": listed,
        "answers": answers,
        "address in the code": [code["host"], code["port"]],
        "file": {
            "version": stored["version"],
            "open": typed(invitations["new"], "secret_hash", "expires"),
            "used": typed(invitations["buoy"], "secret_hash", "expires", "key"),
        },
    }
    release.expect("joining/hub", observed)


def test_a_station_joins_with_a_code(release, keys, write, cleanup):
    enter, folder = cleanup.enter_context, keys / "station"
    listener, pool = enter(tcp_listener()), enter(ThreadPoolExecutor(1))
    config = write("station_id: pier_4\n", folder / "config.yaml")
    code = join_code(b"twelve bytes", keys / "hub", port_of(listener))

    def join(typed_code, answer):
        outcome = pool.submit(run_line, f"aismixer join {typed_code} --config config.yaml", folder)
        with Hub(listener, keys) as hub:
            request = hub.read_line()
            hub.send_line(answer)
        assert b64decode(request["secret"]) == b"twelve bytes"
        assert request["key"] == public_key(folder)
        assert "Traceback" not in outcome.result().stderr
        return {"request": typed(request, "key"), "status": outcome.result().returncode}

    observed = {
        "refused": join(code, {"refused": "expired"}),
        "retyped": join(f"{code[:10].lower()}-{code[10:30]} {code[30:]}", {"name": "buoy"}),
    }
    (forwarder,) = yaml.safe_load(config.read_text())["forwarders"]
    assert forwarder.pop("port") == port_of(listener)
    assert forwarder.pop("remote_public_key") == public_key(keys / "hub")
    release.expect("joining/station", {**observed, "forwarder": forwarder})
