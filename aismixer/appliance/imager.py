"""Reads what Raspberry Pi Imager's dialog saves at the top of the boot partition.

Its host name, Wi-Fi and SSH keys are merged into settings.txt and ssh_keys.txt, and go through the
import as part of those. So they are checked alike, and the user can see and change them afterwards.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from aismixer.appliance import folder, settings, ssh_keys, text
from aismixer.appliance.folder import SetupFile
from aismixer.config.document import Node, parse_document, read_file
from aismixer.config.faults import ConfigError, Fault, Faults, Place
from aismixer.config.section import read_value

USER_DATA, NETWORK_CONFIG = "user-data", "network-config"


@dataclass
class Customisation:
    """`values` has keys of settings.txt, and `keys` has lines of ssh_keys.txt."""

    paths: list[Path] = field(default_factory=list)
    values: dict[str, str] = field(default_factory=dict, repr=False)
    keys: list[str] = field(default_factory=list)

    def merged_into(self, files: Mapping[str, SetupFile], source: Path) -> dict[str, SetupFile]:
        """A value in settings.txt wins, and a Wi-Fi network there is not mixed with Imager's."""
        merged = dict(files)

        def present(name: str) -> SetupFile:
            return files.get(name) or SetupFile(source / name, b"")

        if self.values:
            file, values = present(folder.SETTINGS), self.values
            if "wifi_name" in settings.keys_given(file.data, file.path.name):
                values = {key: value for key, value in values.items() if "wifi" not in key}
            data = settings.with_defaults(file.data, file.path.name, values)
            merged[folder.SETTINGS] = SetupFile(file.path, data)
        file = present(folder.SSH_KEYS)
        if new_keys := [key for key in self.keys if key.split()[1].encode() not in file.data]:
            lines = [*filter(None, text.split(file.data, file.path.name)), *new_keys, ""]
            merged[folder.SSH_KEYS] = SetupFile(file.path, "\r\n".join(lines).encode())
        return merged


def read(boot_partition: Path) -> Customisation:
    """Raises ConfigError with every fault."""
    found, faults = Customisation(), Faults()
    for name, values_in in ((USER_DATA, _host_name), (NETWORK_CONFIG, _wifi)):
        if (path := boot_partition / name).exists():
            found.paths.append(path)
            with faults.collecting():
                document = parse_document(read_file(path, Place(name)), Path(name))
                for key, node in values_in(document):
                    with faults.collecting():
                        found.values[key] = _checked(key, node)
                if name == USER_DATA:
                    found.keys = list(dict.fromkeys(_ssh_keys(document)))
    faults.raise_any()
    return found


def _checked(key: str, node: Node) -> str:
    if not isinstance(node.value, str):
        node.refuse(f"{key} must be one line of text")
    kind, _ = settings.Settings.keys()[key]
    return str(read_value(kind, replace(node, name=key)))


def _at(node: Node, *keys: str) -> Iterator[Node]:
    """The value under these keys, if there is one."""
    if not keys:
        yield from [node] if node.value else []
    elif child := node.entries().get(keys[0]):
        yield from _at(child, *keys[1:])


def _host_name(user_data: Node) -> Iterator[tuple[str, Node]]:
    return (("hostname", node) for node in _at(user_data, "hostname"))


def _wifi(network_config: Node) -> Iterator[tuple[str, Node]]:
    for wlan in _at(network_config, "network", "wifis", "wlan0"):
        for networks in _at(wlan, "access-points"):
            (name, network), *others = networks.entries().items()
            if others:
                networks.refuse("a station joins one Wi-Fi network; keep one")
            yield "wifi_name", replace(network, value=name)
            for password in (*_at(network, "password"), *_at(network, "auth", "password")):
                yield "wifi_password", password
            for country in _at(wlan, "regulatory-domain"):
                yield "wifi_country", country


def _ssh_keys(user_data: Node) -> Iterator[str]:
    """Whatever Imager's user is called, the keys are for `admin`."""
    users = [user for node in _at(user_data, "users") for user in node.items()]
    for holder in (user_data, *_at(user_data, "user"), *users):
        if isinstance(holder.value, dict):
            for keys in _at(holder, "ssh_authorized_keys"):
                for key in keys.items():
                    yield from _checked_keys(key)


def _checked_keys(node: Node) -> list[str]:
    try:
        return ssh_keys.read(str(node.value).encode(), USER_DATA).splitlines()
    except ConfigError as error:
        raise ConfigError(Fault(node.place, error.faults[0].message)) from None
