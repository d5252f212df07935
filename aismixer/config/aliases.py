"""The alias map, which names senders by their IP address."""

from dataclasses import dataclass, replace

from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.faults import Faults
from aismixer.config.section import Section


@dataclass(frozen=True, kw_only=True)
class _Alias(Section):
    ip: values.IpAddress
    id: values.Name


@dataclass(frozen=True, kw_only=True)
class _AliasList(Section):
    udp_alias_map: tuple[_Alias, ...] = ()


def read_aliases(root: Node) -> dict[str, str]:
    """Return each alias by IP address, from `udp_alias_map: [{ip, id}]` or plain `ip: id` lines."""
    faults = Faults()
    entries = []
    if any(isinstance(node.value, list) or "alias" in key for key, node in root.entries().items()):
        entries = [(a.ip, a.id, a.place("ip")) for a in _AliasList.read(root).udp_alias_map]
    else:
        for key, node in root.entries().items():
            with faults.collecting():
                ip = values.ip_address(replace(node, value=key, name="the key"))
                entries.append((ip, values.name(node), node.place))

    aliases: dict[str, str] = {}
    for ip, alias, place in entries:
        if aliases.setdefault(ip, alias) != alias:
            faults.add(place, f"{ip} is already named '{aliases[ip]}'; keep one of the two")
    faults.raise_any()
    return aliases
