"""Tells the inputs whom a setup expects them to hear from: aliases, stations and its own feeder."""

from collections.abc import Sequence

from aismixer.config.endpoints import InputSettings
from aismixer.config.feeder import DEFAULT_NAME
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.load import Setup
from aismixer.ingress.input import Input, InputContext
from aismixer.net.sockets import is_loopback
from aismixer.runtime.sources import Sources


def expect_peers(
    setup: Setup, context: InputContext, inputs: Sequence[Input[InputSettings]], sources: Sources
) -> None:
    now = context.clock.monotonic()
    context.aliases, context.input_count = setup.aliases, max(1, len(inputs))
    context.passes_other_nmea = any(each.pass_through for each in setup.config.forwarders)
    fed = _input_of_default_feeder(setup, inputs)
    context.feeders.expect_default(fed.counters if fed else None, now)

    sources.pin([f"udpsec:{name}" for name in setup.stations])
    if not setup.config.is_hub:
        context.stations = None
        return
    from aismixer.ingress.stations import Stations

    stations = context.stations = context.stations or Stations(setup.private_key)
    stations.file = setup.config.authorized_keys_file
    stations.configure(setup.private_key, setup.stations, lambda name: sources[name].counters, now)


def _input_of_default_feeder(
    setup: Setup, inputs: Sequence[Input[InputSettings]]
) -> Input[InputSettings] | None:
    """The input to which the feeder of the config's `feeder:` section sends, if there is one."""
    feeder = setup.feeders.get(DEFAULT_NAME)
    output = feeder.config.forwarders[0] if feeder and feeder.config.inputs else None
    if not isinstance(output, UdpForwarder) or not is_loopback(output.host):
        return None
    for candidate in inputs:
        port = candidate.settings.listener if candidate.settings.kind == "udp" else None
        if port and port.port == output.port and port.hears(output.host):
            return candidate
    return None
