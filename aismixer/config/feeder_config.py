"""Finds a feeder's settings, and translates them into a config with one input and one forwarder."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aismixer.config import values
from aismixer.config.document import Node, read_document
from aismixer.config.endpoints import InputSettings
from aismixer.config.faults import ConfigError, Fault, Faults, quoted, suggest
from aismixer.config.feeder import DEFAULT_NAME, FeederSection
from aismixer.config.forwarders import UdpForwarder, UdpsecForwarder
from aismixer.config.inputs import FeederUdpSettings, SerialSettings
from aismixer.config.mixer import Config
from aismixer.config.secrets import may_exist, public_key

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
    return Config(
        node=section.node,
        debug=section.log_level == "DEBUG",
        inputs=(source,) if source else (),
        forwarders=(
            replace(
                _forwarder_of(section, to),
                pass_through=section.pass_through,
                max_age=section.max_age,
            ),
        ),
        private_key_file=section.station_private_key,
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
    section: FeederSection, to: tuple[str, int] | None
) -> UdpForwarder | UdpsecForwarder:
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
        timing=section.timing,
    )
