"""Tells the inputs whom a setup expects them to hear from: aliases, stations and its own feeder."""

from collections.abc import Sequence

from aismixer.config.endpoints import InputSettings
from aismixer.config.feeder import DEFAULT_NAME
from aismixer.config.forwarders import UdpForwarder
from aismixer.config.load import Setup
from aismixer.config.sdr import SDR_FEEDER
from aismixer.core.message import source_of_station
from aismixer.ingress.input import Input, InputContext
from aismixer.net.sockets import is_loopback
from aismixer.runtime.sources import Sources


def expect_peers(
    setup: Setup, context: InputContext, inputs: Sequence[Input[InputSettings]], sources: Sources
) -> None:
    now = context.clock.monotonic()
    context.aliases, context.input_count = setup.aliases, max(1, len(inputs))
    context.passes_other_nmea = any(each.pass_through for each in setup.config.forwarders)
    needs_dongle = setup.config.sdr is not None and setup.config.sdr.use == "always"
    for name, is_needed in ((DEFAULT_NAME, True), (SDR_FEEDER, needs_dongle)):
        fed = _input_fed_by(setup.feeders.get(name), inputs) if is_needed else None
        context.feeders.expect(name, fed.counters if fed else None, now)
    if SDR_FEEDER not in setup.feeders:
        context.feeders.forget(SDR_FEEDER)

    sources.pin([source_of_station(name) for name in setup.stations])
    if not setup.config.is_hub:
        context.stations = None
        return
    from aismixer.ingress.stations import Stations

    stations = context.stations = context.stations or Stations(setup.private_key)
    stations.file = setup.config.authorized_keys_file
    stations.configure(setup.private_key, setup.stations, lambda name: sources[name].counters, now)


def _input_fed_by(
    feeder: Setup | None, inputs: Sequence[Input[InputSettings]]
) -> Input[InputSettings] | None:
    """The input to which this feeder sends, if there is one."""
    output = feeder.config.forwarders[0] if feeder and feeder.config.inputs else None
    if not isinstance(output, UdpForwarder) or not is_loopback(output.host):
        return None
    for candidate in inputs:
        port = candidate.settings.listener if candidate.settings.kind == "udp" else None
        if port and port.port == output.port and port.hears(output.host):
            return candidate
    return None
