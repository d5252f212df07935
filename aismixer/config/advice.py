"""Warnings about a config that is valid, but probably not what was meant."""

import math
from collections.abc import Collection, Iterator
from ipaddress import ip_address
from itertools import islice
from pathlib import Path

from aismixer.config import service_account
from aismixer.config.document import may_exist
from aismixer.config.endpoints import InputSettings, Listening, is_multicast
from aismixer.config.faults import MAX_FAULTS, Fault, quoted, suggest
from aismixer.config.mixer import Config
from aismixer.core.message import LATE_AFTER
from aismixer.routing import RoutingTable


def advise(config: Config, table: RoutingTable | None, stations: Collection[str]) -> list[Fault]:
    about_routes = _about_routes(config, table, stations) if table else ()
    return [
        *_about_files(config, stations),
        *_about_inputs_and_forwarders(config),
        *_about_listeners(config),
        *_about_sdr(config),
        *_about_cluster(config),
        *_about_zones(config),
        *about_routes,
    ]


def recommend(config: Config) -> Iterator[Fault]:
    """Suggest settings that are better than the defaults.

    The defaults themselves are released, and cannot change. Only `aismixer check` shows these tips.
    """
    if not config.gives("assembly"):
        risk = "after a lost fragment, parts of two ships' messages can be joined"
        yield Fault(config.place(), f"{risk}; add the line 'assembly: guarded' to prevent that")
    if config.gives("serial_inputs") and service_account(Path(config.place().file)):
        risk = "aismixer.service may not open serial ports, so serial_inputs will be down there"
        yield Fault(config.place(), f"{risk}; name each port as a feeder's input.port instead")
    if _discards_backlogs(config):
        risk = "what stations deliver late, after an outage, is kept nowhere and sent nowhere"
        yield Fault(config.place(), f"{risk}; add the line 'archive: {{}}' to record it")


def _discards_backlogs(config: Config) -> bool:
    takes_late = any((each.max_age or math.inf) > LATE_AFTER for each in config.forwarders)
    has_uplinks = any(each.kind == "uplink" for each in config.inputs)
    return has_uplinks and not (config.archive or takes_late)


def _about_files(config: Config, stations: Collection[str]) -> Iterator[Fault]:
    aliases = config.udp_alias_map_file
    if config.gives("udp_alias_map_file") and not may_exist(aliases):
        message = (
            f"{aliases} does not exist, so no sender has an alias; make it or remove this line"
        )
        yield Fault(config.place("udp_alias_map_file"), message)
    if config.is_hub and not stations:
        fix = "add one with `aismixer keys authorize NAME KEY`"
        message = f"{config.authorized_keys_file} lists no station; {fix}"
        kinds = {each.kind for each in config.inputs}
        yield Fault(config.place("sec_inputs" if "udpsec" in kinds else "uplink_inputs"), message)


def _about_inputs_and_forwarders(config: Config) -> Iterator[Fault]:
    paused = {each.role for each in config.paused}
    if not config.inputs:
        message = "there is no input; add one under udp_inputs"
        message = "every input is paused, so nothing is heard" if "input" in paused else message
        yield Fault(config.place("udp_inputs"), message)
    if not config.forwarders:
        cure = "resume" if "forwarder" in paused else "add"
        message = f"nothing is sent anywhere until you {cure} a forwarder"
        yield Fault(config.place("forwarders"), message)
    for forwarder in config.forwarders:
        yield from forwarder.warnings()
    for area in (f.filter.area for f in config.forwarders if f.filter and f.filter.area):
        if 0 < area.west - area.east < 180:
            wide = "this area spans most of the globe, across the antimeridian"
            yield Fault(area.place("west"), f"{wide}; if that is a slip, swap west and east")


def _about_listeners(config: Config) -> Iterator[Fault]:
    for endpoint in (each for each in config.endpoints if isinstance(each, Listening)):
        yield from _about_address(endpoint)
        if endpoint.gives("allow_from"):
            place = endpoint.place("allow_from")
            if endpoint.allow_from is None:
                yield Fault(place, "allow_from has no entries, so all are allowed; [] denies all")
            elif not endpoint.allow_from:
                yield Fault(place, "allow_from: [] denies everyone; remove it to allow all")
            elif any(network.is_multicast for network in endpoint.allow_from):
                yield Fault(place, "nothing comes from a multicast address; list the senders here")


def _about_sdr(config: Config) -> Iterator[Fault]:
    if config.sdr is None or config.sdr.use == "never":
        return
    to = config.sdr.output
    ports = (each.listener for each in config.inputs if each.kind == "udp")
    if not any(port and port.port == to.port and port.hears(to.host) for port in ports):
        lost = f"the dongle's messages go to {to.address}, where no input listens"
        yield Fault(config.sdr.place("port"), f"{lost}; add one to udp_inputs, or set sdr.port")


def _about_cluster(config: Config) -> Iterator[Fault]:
    """Warn of a forwarder with no id, to which every hub would send a copy.

    One that sends to the hub's own machine is left out, since each hub has its own consumer there.
    """
    for each in config.forwarders if config.cluster else ():
        if each.remotes and not each.id and not _is_this_machine(each.remotes[0].host):
            doubled = f"forwarder {each.name} has no id, so every hub sends it a copy"
            yield Fault(each.place(), f"{doubled}; give it the same id on each hub")


def _is_this_machine(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")


def _about_address(endpoint: Listening) -> Iterator[Fault]:
    listener, place = endpoint.listener, endpoint.place("listen_ip")
    if is_multicast(listener.ip) and not listener.joins_group:
        yield Fault(place, "only udp_inputs can hear a multicast group; use 0.0.0.0 here")
    elif "%" in listener.ip:
        deaf = "this address is no longer heard once its adapter has been replugged"
        yield Fault(place, f'{deaf}; listen on "::" with an allow_from')
    elif listener.shared and ip_address(listener.ip).is_loopback:
        split = f"what is sent to {listener.ip} reaches only one of the programs that share a port"
        yield Fault(endpoint.place("shared"), f"{split}; pass it on with a forwarder instead")


def _is_one_source(settings: InputSettings) -> bool:
    """Whether all of an input's messages have the input's own name as their source."""
    return bool(settings.id) or settings.kind == "serial"


def _about_zones(config: Config) -> Iterator[Fault]:
    """A misspelt source matches nothing, and in a `difference` that lets its traffic through."""
    paused = [each for each in config.paused if isinstance(each, InputSettings)]
    inputs = [*config.inputs, *paused]
    names = [settings.name for settings in inputs if _is_one_source(settings)]
    # Stations, and the senders to an input without an id, have names of their own.
    open_kinds = {"udpsec", *(each.kind for each in inputs if not _is_one_source(each))}
    zones = (config.routing and config.routing.zones) or {}
    strangers = (
        (zone, source)
        for zone in zones.values()
        for source in zone.include
        if source not in names
        and source.partition(":")[0] not in open_kinds
        and source.split(":", 1)[-1] != "*"
    )
    for zone, source in islice(strangers, MAX_FAULTS):
        message = f"no input is named {quoted(source)}; {suggest(source, names)}"
        yield Fault(zone.place("include"), message)


def _about_routes(
    config: Config, table: RoutingTable, stations: Collection[str]
) -> Iterator[Fault]:
    dropped = "is in no route, so its traffic is dropped; include it in a zone that has one"
    for settings in config.inputs:
        if settings.uses_key:
            continue
        if _is_one_source(settings):
            if not table.match_target_ids(settings.name):
                yield Fault(settings.place(), f"input {settings.name} {dropped}")
        elif not table.reached_from(f"{settings.kind}:"):
            yield Fault(settings.place(), f"input {settings.name} {dropped}, by giving it an id")
    for station in stations:
        if not table.match_target_ids(f"udpsec:{station}"):
            yield Fault(config.place("routing"), f"station udpsec:{station} {dropped}")
    reached = table.reached_from()
    for target, forwarder in enumerate(config.forwarders):
        if target not in reached:
            fix = "add it to a route's 'to'" if forwarder.id else "give it an id and a route"
            yield Fault(forwarder.place(), f"no route reaches forwarder {forwarder.name}; {fix}")
