"""Conflicts between parts of a config that are each valid by themselves."""

import socket
from collections.abc import Sequence
from pathlib import Path

from aismixer.config.endpoints import Dialling, Endpoint, Listener
from aismixer.config.faults import Faults
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.inputs import SerialSettings
from aismixer.config.interfaces import interface_with, is_local
from aismixer.config.serial_devices import Device, device_at

MAX_ENDPOINTS = 256


def check_ids(endpoints: Sequence[Endpoint], faults: Faults) -> None:
    if len(endpoints) > MAX_ENDPOINTS:
        extra = endpoints[MAX_ENDPOINTS]
        faults.add(extra.place(), f"over {MAX_ENDPOINTS} {extra.role}s; remove some")
        faults.raise_any()
    first: dict[str, Endpoint] = {}
    for endpoint in endpoints:
        if endpoint.id and first.setdefault(endpoint.name, endpoint) is not endpoint:
            line = first[endpoint.name].place("id").line
            message = f"the id '{endpoint.id}' is already used on line {line}; rename one"
            faults.add(endpoint.place("id"), message)


def check_spools(
    forwarders: Sequence[ForwarderSettings],
    feeders_outputs: Sequence[ForwarderSettings],
    faults: Faults,
) -> None:
    """Refuse uplinks that would share a spool. `check_ids` reports those that share an id."""
    of_feeders = {each.spool_file: each for each in feeders_outputs if each.spool_file}
    first: dict[Path, ForwarderSettings] = {}
    for each in forwarders:
        other = first.setdefault(each.spool_file, each) if each.spool_file else each
        if feeder := each.spool_file and of_feeders.get(each.spool_file):
            message = f"this uplink would share a spool with a feeder's ({feeder.place()})"
            faults.add(each.place("id"), f"{message}; give it another id")
        elif other is not each and not (each.id and each.id == other.id):
            message = f"this uplink would share a spool with that on line {other.place().line}"
            faults.add(each.place(), f"{message}; give it an id of its own")


def check_ports(listeners: Sequence[Listener], faults: Faults) -> None:
    for index, listener in enumerate(listeners):
        if other := next(filter(listener.overlaps, listeners[:index]), None):
            taken = f"port {listener.port} is already taken by {other.owner}"
            faults.add(listener.place, f"{taken}; {_how_to_separate(listener, other)}")


def _how_to_separate(one: Listener, other: Listener) -> str:
    if one.joins_group and other.joins_group:
        return "remove one, or give each an interface of its own"
    if one.joins_group or other.joins_group:
        wide = other if one.joins_group else one
        return f"use another port, or one of this machine's addresses in place of {wide.ip}"
    if one.shared or other.shared:
        return "use another port, as 'shared' is only for sharing with other programs"
    return "use another port"


def check_serial_devices(
    inputs: Sequence[Endpoint], feeders_inputs: Sequence[Endpoint], faults: Faults
) -> None:
    """No port that the mixer reads may have a second reader, under any of the device's names."""
    readers: dict[Device, str] = {}
    for each in feeders_inputs:
        if isinstance(each, SerialSettings):
            readers[device_at(Path(each.address))] = (
                f"the feeder '{each.id}' ({each.place('port')})"
            )
    for each in inputs:
        if isinstance(each, SerialSettings):
            device = device_at(Path(each.address))
            if device in readers:
                message = f"{each.port} is already read by {readers[device]}; remove one of the two"
                faults.add(each.place("port"), message)
            readers.setdefault(device, f"input {each.name}")


def check_loops(senders: Sequence[Endpoint], listeners: Sequence[Listener], faults: Faults) -> None:
    """Refuse a sender that points at one of our own ports.

    Host names are not resolved, as DNS may be down. Deduplication ends a loop through a name.
    """
    for sender in (remote for each in senders for remote in each.remotes):
        for listener in listeners:
            if _reaches(sender, listener):
                faults.add(
                    sender.place("port"),
                    f"{sender.role} {sender.name} points back at our own {listener.owner}, "
                    "which makes a loop; change its host or port",
                )
                break


def _reaches(sender: Dialling, listener: Listener) -> bool:
    if (sender.protocol, sender.port) != (listener.protocol, listener.port):
        return False
    if listener.joins_group:
        return _reaches_group(sender, listener)
    ours = {
        "localhost": ["127.0.0.1", "::1"],
        socket.gethostname().lower(): ["127.0.1.1"],
        "0.0.0.0": ["127.0.0.1"],
        "::": ["::1"],
    }
    addresses = ours.get(sender.host.lower().removesuffix("."), [sender.host])
    return any(ip == listener.ip or (listener.hears(ip) and is_local(ip)) for ip in addresses)


def _reaches_group(sender: Dialling, listener: Listener) -> bool:
    """A group may be relayed from one network to another, if both ends name their interface."""
    group, _, zone = sender.host.partition("%")
    if group != listener.ip:
        return False
    if listener.interface and zone:
        return zone == listener.interface
    if listener.interface and sender.source_ip:
        return interface_with(sender.source_ip) == listener.interface
    return True
