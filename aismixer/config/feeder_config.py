"""Finds a feeder's settings, and translates them into a config with one input and one forwarder."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aismixer.config import values
from aismixer.config.document import Node, may_exist, read_document
from aismixer.config.endpoints import InputSettings
from aismixer.config.faults import ConfigError, Faults, quoted, suggest
from aismixer.config.feeder import DEFAULT_NAME, FeederSection, Output
from aismixer.config.forwarders import ForwarderSettings, UdpForwarder, UdpsecForwarder
from aismixer.config.inputs import FeederUdpSettings, SerialSettings
from aismixer.config.mixer import Config

_FOLDER = "feeders"


def is_feeder_file(root: Node) -> bool:
    """Whether a file holds a feeder's settings at its top level, and not a mixer's."""
    given, mixer, feeder = root.entries().keys(), Config.keys().keys(), FeederSection.keys().keys()
    return bool(given & (feeder - mixer)) and not given & (mixer - feeder)


def names_with_own_files(path: Path) -> list[str]:
    """The feeders that have a file in the folder `feeders`, beside the config at `path`."""
    return [file.stem for file in sorted((path.parent / _FOLDER).glob("[!.]*.yaml"))]


def ports_of_mixer(path: Path) -> list[Path]:
    """The ports under `serial_inputs`. A fault among the mixer's keys must not stop a feeder."""
    entries, ports = [], []
    with suppress(ConfigError, KeyError):
        entries = read_document(path).entries()["serial_inputs"].items()
    for entry in entries:
        with suppress(ConfigError, KeyError):
            ports.append(values.path(entry.entries()["port"]))
    return ports


def read_section(path: Path, name: str = DEFAULT_NAME) -> FeederSection:
    """One feeder's settings. Its own file replaces the `feeder:` section of the config at `path`.

    In either case, relative paths start beside the config.
    """
    own_file = path.parent / _FOLDER / f"{name}.yaml"
    has_own = may_exist(own_file)
    root = read_document(own_file if has_own else path, path.parent)
    node = root
    if not (is_feeder_file(root) or (has_own and "feeder" not in root.entries())):
        _refuse_unknown_keys(root)
        node = root.entries().get("feeder", replace(root, value=None))
    return replace(FeederSection.read(node), file_is_empty=root.value is None)


def _refuse_unknown_keys(root: Node) -> None:
    """The mixer checks its own keys, but any other key was probably meant for the feeder."""
    mixer, feeder, faults = Config.keys(), FeederSection.keys(), Faults()
    for key, node in root.entries().items():
        if key not in mixer:
            fix = "indent it under 'feeder:'" if key in feeder else suggest(key, [*mixer, *feeder])
            faults.add(node.place, f"unknown key {quoted(key)}; {fix}")
    faults.raise_any()


def as_config(
    section: FeederSection, name: str, device: Path | None, to: tuple[str, int] | None
) -> Config:
    """The config that a feeder runs on. It has no input if the settings give it none."""
    source = input_of(section, name, device)
    forwarder = replace(_forwarder_of(section, name, to), pass_through=section.pass_through)
    return Config(
        node=section.node,
        debug=section.log_level == "DEBUG",
        inputs=(source,) if source else (),
        forwarders=(forwarder,),
        private_key_file=section.station_private_key,
        assembly="guarded" if forwarder.kind == "uplink" else "contract",
    )


def input_of(section: FeederSection, name: str, device: Path | None = None) -> InputSettings | None:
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


def _forwarder_of(
    section: FeederSection, name: str, to: tuple[str, int] | None
) -> ForwarderSettings:
    output = section.destination
    node = output.node or section.node
    if not isinstance(output, Output):
        from aismixer.config.feeder_uplink import uplink_of

        return uplink_of(section, output, name, to)
    host, port = to or (output.host, output.port)
    max_age = section.timing.max_age
    if output.type == "udp":
        return UdpForwarder(
            node=node, host=host, port=port, source_ip=output.source_ip, max_age=max_age
        )
    return UdpsecForwarder(
        node=node,
        host=host,
        port=port,
        source_ip=output.source_ip,
        max_age=max_age,
        station_id=section.required_station_id(),
        remote_public_key=section.required_hub_key(),
        timing=section.timing,
    )
