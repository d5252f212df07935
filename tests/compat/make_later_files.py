"""The part of `make_files` that makes what a release has stored since 1.1.0."""

import json
import shutil
import socket
from base64 import b64encode
from contextlib import closing

from tests.compat.support import card, hubs, uplink_peers
from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.peers import send
from tests.compat.support.secure_peers import self_signed_certificate
from tests.compat.support.service import printed_by, running
from tests.compat.support.traffic import position
from tests.compat.support.web import SetupPage, fetch_json
from tests.support.net import Sink, free_port, wait_for

CARD_SETTINGS = f"""\
admin_password = {card.PAGE_PASSWORD}
update_url = https://updates.example.net/aismixer.raucb
update_window = 02:00-04:00
"""
TUNNEL = f"""\
[Interface]
PrivateKey = {b64encode(b"a private key for the tests only").decode()}
Address = 198.51.100.2/32
[Peer]
PublicKey = {b64encode(b"a public key, for the tests only").decode()}
PresharedKey = {b64encode(b"a shared key, for the tests only").decode()}
Endpoint = vpn.example.net:51820
AllowedIPs = 198.51.100.0/24
"""
YEAR_2020, YEAR_2120 = 1_577_836_800, 4_733_510_400


def add_to_card(folder, root, files):
    """Make the card one with two slots, and add what such a card takes to its set-up `files`."""
    (root / card.IMAGE_FOLDER).mkdir()
    (root / card.IMAGE_FOLDER / "version").write_text("1.1.0\n")
    (root / card.IMAGE_FOLDER / "board").write_text("arm64\n")
    files["config.yaml"] += b"admin: {}\n"
    files["settings.txt"] += CARD_SETTINGS.encode()
    files["wireguard.conf"] = TUNNEL.encode()
    files["update_certificate.pem"] = self_signed_certificate()
    files["join.txt"] = uplink_peers.join_code(bytes(12), folder / "keys/hub", 19999).encode()


def make_trial(folder, root):
    card.try_hostname(root, "pier-4\n", "on-trial\n")
    shutil.copyfile(root / "data/current/trial.json", folder / "trial.json")


def make_update(folder, root):
    """The record and the boot state, as the release leaves them for the version that follows."""
    (root / "disk").write_bytes(bytes(max(card.SECTORS) + 512))
    card.install(root, "A", "9.0.0")
    disk = (root / "disk").read_bytes()
    sectors = [disk[offset : offset + 512].hex() for offset in card.SECTORS]
    record = (root / "data/updates/record.json").read_text()
    write_json(folder / "update.json", {"record": record, "sectors": sectors})


def make_invitations(folder, scratch):
    config = shutil.copytree(folder / "keys/hub", scratch / "hub") / "config.yaml"
    words = "keys", "invite", "--hub", "hub.example.net:19999", "--config", config
    codes = {name: printed_by(*words, name).strip() for name in ("buoy", "late", "unwanted")}
    stored = json.loads(config.with_name("invitations.json").read_text())
    for each in stored["invitations"]:  # None lasts over a year, and the tests must outlive that.
        each["expires"] = YEAR_2020 if each["name"] == "late" else YEAR_2120
    write_json(folder / "invitations.json", stored)
    write_json(folder / "join-codes.json", codes)


def make_backup(folder, scratch):
    settings, port = scratch / "settings", free_port()
    shutil.copytree(folder / "keys/hub", settings, ignore=shutil.ignore_patterns("public.*"))
    shutil.copytree(scratch / "card/data/current/aismixer/admin", settings / "admin")
    (settings / "config.yaml").write_text(f"station_id: saved\nadmin: {{listen_port: {port}}}\n")
    (settings / "udp_alias_map.yaml").write_text("192.0.2.7: lighthouse\n")
    (settings / "feeders").mkdir()
    (settings / "feeders/mast.yaml").write_text("input: {port: /dev/ttyUSB7}\n")
    with running(["admin", "--config", settings / "config.yaml"], scratch):
        page = SetupPage(port)
        assert page.sign_in(card.PAGE_PASSWORD)
        (folder / "backup.zip").write_bytes(page.download_backup())


def make_alerts_and_coverage(folder, scratch):
    """A mixer hears two ships, and has an alert about a forwarder that it cannot send."""
    roof, page, config = free_port(), free_port(), scratch / "config.yaml"
    (scratch / "urls").write_text(f"json://127.0.0.1:{free_port()}/hook\n")
    config.write_text(f"""
        {hubs.ANTENNA}
        udp_inputs: [{{id: roof, listen_ip: 127.0.0.1, listen_port: {roof}}}]
        forwarders: [{hubs.LOST_FORWARDER % free_port()}]
        alerts: {{urls_file: urls, after: 0}}
        archive: {{}}
        http: {{listen_ip: 127.0.0.1, listen_port: {page}}}
        {CONTROL_SECTION}
    """)
    with running(["run", "--config", config], scratch) as mixer, Control(scratch) as control:
        send(roof, position(211000008), position(211000009, lat=54.1, lon=9.9))
        wait_for(lambda: fetch_json(page, "/api/coverage?name=udp:roof").get("best"))
        control.wait_for_row("services", "alerts", queued=1)
        assert mixer.stop() == 0
    alerts = (scratch / "state/alerts.json").read_text()
    (folder / "alerts.json").write_text(alerts.replace(f" on {socket.gethostname()}", " on hub1"))
    shutil.copyfile(scratch / "state/coverage.sqlite", folder / "coverage.sqlite")


def make_cluster_records(folder, scratch):
    """What a hub publishes while it has a station, and then as it stops."""
    keys, config = shutil.copytree(folder / "keys", scratch / "keys"), scratch / "config.yaml"
    with closing(hubs.start_store(scratch)) as store, closing(Sink()) as out:

        def published():
            return (store.client.hget("aismixer:port:hubs", "north") or b"{}").decode()

        text, ports = hubs.clustered("north", store.url, keys, out.port)
        config.write_text(text)
        with (
            running(["run", "--config", config], scratch) as mixer,
            uplink_peers.Station(ports["stations"], keys / "station") as station,
        ):
            station.hello()
            station.take("W")
            wait_for(lambda: json.loads(published()).get("present"), "the station")
            records = {"running": json.loads(published())}
            assert mixer.stop() == 0
        write_json(folder / "cluster-records.json", {**records, "stopped": json.loads(published())})


def write_json(path, data):
    path.write_text(json.dumps(data, indent=1) + "\n")


def make_all(folder, scratch):
    """`scratch` holds the card that `make_files` has booted."""
    make_trial(folder, scratch / "card")
    make_update(folder, scratch / "card")
    make_invitations(folder, scratch)
    make_backup(folder, scratch)
    make_alerts_and_coverage(folder, scratch)
    make_cluster_records(folder, scratch)
