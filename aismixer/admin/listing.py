"""Puts the entries of the config beside the rows that the running mixer has for them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from aismixer.admin.forms import Form
from aismixer.admin.presets import RECEIVERS
from aismixer.config.editing import ConfigText, Plain, is_true
from aismixer.config.endpoints import host_and_port
from aismixer.health.report import Row
from aismixer.transports import transports_for

INPUT_LISTS = {
    each.config_key: kind for kind, each in transports_for("input").items() if each.config_key
}
LISTS = (*INPUT_LISTS, "forwarders")


class Listed(NamedTuple):
    """One input or destination. A receiver that was only plugged in has no entry in the config."""

    name: str
    address: str
    row: Row | None
    path: str | None = None
    is_paused: bool = False

    @property
    def state(self) -> str:
        return "paused" if self.is_paused else self.row.state if self.row else "not running"


def inputs(config: ConfigText, rows: Sequence[Row]) -> list[Listed]:
    feeders = [Listed(row.name, "", row) for row in rows if row.kind == "feeder"]
    return [*feeders, *(each for key in INPUT_LISTS for each in _listed(config, key, rows))]


def receivers(config: ConfigText) -> dict[str, Form]:
    """The forms of the receivers that have a section of their own in this config."""
    return {
        name: form
        for name, form in RECEIVERS.items()
        if any(field.key.partition(".")[0] in config.values for field in form.fields)
    }


def destinations(config: ConfigText, rows: Sequence[Row]) -> list[Listed]:
    return list(_listed(config, "forwarders", rows))


def is_paused(entry: Mapping[str, Plain]) -> bool:
    return is_true(entry.get("paused"))


def _listed(config: ConfigText, key: str, rows: Sequence[Row]) -> Iterator[Listed]:
    for index, entry in enumerate(config.entries(key)):
        kind = INPUT_LISTS.get(key) or str(entry.get("type") or "udp").lower()
        address = _address_of(entry)
        name = f"{kind}:{entry.get('id') or address}"
        row = None if is_paused(entry) else next((r for r in rows if r.name == name), None)
        address = row.address if row else address
        yield Listed(name, address, row, f"/{key}/{index}", is_paused(entry))


def _address_of(entry: Mapping[str, Plain]) -> str:
    host = entry.get("host") or entry.get("listen_ip")
    port = entry.get("port") or entry.get("listen_port") or ""
    return host_and_port(host, str(port)) if isinstance(host, str) else str(port)
