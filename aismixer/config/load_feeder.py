"""Finds a feeder's settings, and makes one input and one output of them."""

from dataclasses import dataclass, replace
from pathlib import Path

from aismixer.config.conflicts import check_loops
from aismixer.config.document import Node, read_document
from aismixer.config.endpoints import Endpoint
from aismixer.config.faults import ConfigError, Fault, Faults, quoted, suggest
from aismixer.config.feeder import FeederSection, SerialSettings
from aismixer.config.forwarders import UdpForwarder, UdpsecForwarder
from aismixer.config.inputs import FeederUdpSettings
from aismixer.config.mixer import Config
from aismixer.config.secrets import is_present, public_key, read_private_key

DEFAULT_NAME = "feeder"
FOLDER = "feeders"


@dataclass(frozen=True)
class FeederSetup:
    name: str
    input: Endpoint | None
    output: UdpForwarder | UdpsecForwarder
    log_level: str = "INFO"
    private_key_file: Path | None = None


def is_feeder_file(root: Node) -> bool:
    """Whether a file holds a feeder's settings at its top level, and not a mixer's."""
    given, mixer, feeder = root.entries().keys(), Config.keys().keys(), FeederSection.keys().keys()
    return bool(given & (feeder - mixer)) and not given & (mixer - feeder)


def read_section(path: Path, name: str = DEFAULT_NAME) -> FeederSection:
    """`feeders/NAME.yaml` stands in for the section, so its paths too start beside config.yaml."""
    own_file = path.parent / FOLDER / f"{name}.yaml"
    has_own = is_present(own_file)
    root = read_document(own_file if has_own else path, path.parent)
    if is_feeder_file(root) or (has_own and "feeder" not in root.entries()):
        return FeederSection.read(root)
    _refuse_strays(root)
    return FeederSection.read(root.entries().get("feeder", replace(root, value=None)))


def _refuse_strays(root: Node) -> None:
    """The mixer's keys are not ours to judge, but any other was probably meant for us."""
    mixer, feeder, faults = Config.keys(), FeederSection.keys(), Faults()
    for key, node in root.entries().items():
        if key not in mixer:
            mend = "indent it under 'feeder:'" if key in feeder else suggest(key, [*mixer, *feeder])
            faults.add(node.place, f"unknown key {quoted(key)}; {mend}")
    faults.raise_any()


def prepare(
    section: FeederSection,
    name: str = DEFAULT_NAME,
    device: Path | None = None,
    to: tuple[str, int] | None = None,
) -> FeederSetup:
    """`device` and `to` come from the command line, and win."""
    output = _output(section, to)
    key_file = section.station_private_key if output.kind == "udpsec" else None
    setup = FeederSetup(name, input_of(section, name, device), output, section.log_level, key_file)
    if setup.input and setup.input.listener:
        faults = Faults()
        check_loops([setup.output], [setup.input.listener], faults)
        faults.raise_any()
    return setup


def input_of(section: FeederSection, name: str, device: Path | None = None) -> Endpoint | None:
    serial = section.input or SerialSettings()
    if port := device or serial.port:
        return replace(serial, id=name, port=port)
    if section.listen_port and not section.input:
        return FeederUdpSettings(
            node=section.node,
            id=name,
            listen_ip=section.listen_ip or "::",
            listen_port=section.listen_port,
            allow_from=section.allow_from,
        )
    return None


def _output(section: FeederSection, to: tuple[str, int] | None) -> UdpForwarder | UdpsecForwarder:
    output = section.destination
    host, port = to or (output.host, output.port)
    node = output.node or section.node
    if output.type == "udp":
        return UdpForwarder(node=node, host=host, port=port, source_ip=output.source_ip)
    hub_key = section.remote_public_key or section.aismixer_public_key
    if not section.station_id or not hub_key:
        missing = "remote_public_key" if section.station_id else "station_id"
        place = section.place("output" if section.output else "remote_host")
        raise ConfigError(Fault(place, f"a udpsec output needs '{missing}' beside it; add that"))
    return UdpsecForwarder(
        node=node,
        host=host,
        port=port,
        source_ip=output.source_ip,
        station_id=section.station_id,
        remote_public_key=public_key(hub_key),
        private_key=read_private_key(
            section.station_private_key, section.place("station_private_key")
        ),
        timing=section.timing,
    )
