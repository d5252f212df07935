"""The set-ups of the demo's hub and stations. Every port is on loopback."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from aismixer.config.alerts import AlertSettings, AlertUrl
from aismixer.config.filters import Antenna
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.http import HttpSettings
from aismixer.config.inputs import UdpInputSettings
from aismixer.config.load import Setup
from aismixer.config.mixer import Config
from aismixer.config.storage import ArchiveSettings
from aismixer.config.uplink import HubEntry, UplinkForwarder
from aismixer.demo import sea
from aismixer.ingress.uplink import UplinkInputSettings
from aismixer.system import authorized_keys
from aismixer.udpsec import keys

LOOPBACK = "127.0.0.1"
HUB = "hub"
ALERT_AFTER = 10.0

Keys = Mapping[str, keys.PrivateKey]


def new_keys() -> Keys:
    return {name: keys.generate() for name in (HUB, *sea.STATIONS)}


def hub_setup(folder: Path, all_keys: Keys, plotter_port: int, page_port: int | None) -> Setup:
    stations_file = folder / "authorized_keys.yaml"
    for name in sea.STATIONS:
        authorized_keys.add(stations_file, name, keys.public_point(all_keys[name]))
    uplinks = UplinkInputSettings(id="stations", listen_ip=LOOPBACK, listen_port=0)
    config = Config(
        station_id=None,
        verify_checksums=True,
        position=_antenna((0, 0)),
        source_positions={f"udp:{name}": _antenna(at.place) for name, at in sea.RECEIVERS.items()},
        http=None if page_port is None else HttpSettings(listen_ip=LOOPBACK, listen_port=page_port),
        archive=ArchiveSettings(state_dir=folder / HUB, max_size=50 * 10**6),
        authorized_keys_file=stations_file,
        inputs=(*map(_receiver, sea.RECEIVERS), uplinks),
        forwarders=(UdpForwarder(id="plotter", host=LOOPBACK, port=plotter_port),),
    )
    stations = authorized_keys.read(stations_file)
    return Setup(config, private_key=keys.private_pem(all_keys[HUB]), stations=stations)


def with_alerts(hub: Setup, folder: Path, pager_port: int) -> Setup:
    urls = (AlertUrl(1, f"json://{LOOPBACK}:{pager_port}"),)
    alerts = AlertSettings(state_dir=folder / HUB, urls=urls, after=ALERT_AFTER)
    return replace(hub, config=replace(hub.config, alerts=alerts))


def station_setup(name: str, folder: Path, all_keys: Keys, hub_port: int) -> Setup:
    uplink = UplinkForwarder(
        id=HUB,
        host=(HubEntry(host=LOOPBACK),),
        port=hub_port,
        station_id=name,
        remote_public_key=keys.public_point(all_keys[HUB]),
        private_key=keys.private_pem(all_keys[name]),
        state_dir=folder / name,
    )
    position = _antenna(sea.STATIONS[name].place)
    return Setup(Config(position=position, inputs=(_receiver(name),), forwarders=(uplink,)))


def _receiver(name: str) -> UdpInputSettings:
    return UdpInputSettings(id=name, listen_ip=LOOPBACK, listen_port=0)


def _antenna(place: tuple[float, float]) -> Antenna:
    lat, lon = sea.position_of(place)
    return Antenna(lat=round(lat, 5), lon=round(lon, 5))
