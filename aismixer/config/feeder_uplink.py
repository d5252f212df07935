"""Translates a feeder's uplink output into a forwarder. Only a config with one imports this."""

from dataclasses import replace
from pathlib import Path

from aismixer.config.document import Node
from aismixer.config.faults import Faults
from aismixer.config.feeder import DEFAULT_NAME, FeederSection
from aismixer.config.storage import default_state_dir
from aismixer.config.uplink import HubEntry, UplinkForwarder, UplinkOutput


def uplink_of(
    section: FeederSection, output: UplinkOutput, name: str, to: tuple[str, int] | None
) -> UplinkForwarder:
    """Return the uplink forwarder of the feeder called `name`. Raises ConfigError."""
    hubs = (HubEntry(host=to[0], port=to[1]),) if to else output.host
    each_has_a_key = all(hub.remote_public_key for hub in hubs)
    folder = section.node.folder if section.node else Path()
    forwarder = UplinkForwarder(
        node=_merged(section.node, output.node),
        id=name if name == DEFAULT_NAME else f"{DEFAULT_NAME}-{name}",
        host=hubs,
        port=output.port,
        source_ip=output.source_ip,
        station_id=section.required_station_id(),
        remote_public_key=None if each_has_a_key else section.required_hub_key(),
        max_age=section.max_age,
        batch=output.batch,
        spool=output.spool,
        state_dir=(section.state_dir or default_state_dir(folder)).absolute(),
    )
    faults = Faults()
    forwarder.check(faults)
    faults.raise_any()
    return forwarder


def _merged(section: Node | None, output: Node | None) -> Node | None:
    """The feeder's own keys count as the forwarder's, so that a warning names their line."""
    if section is None or output is None:
        return output
    return replace(output, value={**section.entries(), **output.entries()})
