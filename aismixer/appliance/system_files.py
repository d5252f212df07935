"""Turns the settings into the operating system's config files, and reads them back.

The files are kept on the data partition, and the root file system has a symlink to each.
"""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from aismixer.appliance.settings import Interface, Settings
from aismixer.system.files import write_atomically

PASSWORDS = "passwords.json"
_PRIVATE = ("wpa_supplicant.conf", "wireguard.conf", "update_url", PASSWORDS)


def render(settings: Settings) -> dict[str, str]:
    """Return the content of each file, by file name."""
    servers = " ".join(settings.ntp_server)
    return {
        **render_network(settings),
        "timesyncd.conf": f"[Time]\nNTP={servers}\n" if servers else "",
        "modems.rules": "".join(map(_modem_rule, settings.modems)),
    }


def render_network(settings: Settings) -> dict[str, str]:
    """Return the files that the set-up page can change too."""
    return {
        "hostname": f"{settings.hostname}\n",
        "eth0.conf": _network(settings, settings.ethernet_address, metric=100),
        "wlan0.conf": _network(settings, settings.wifi_address, metric=600),
        "wpa_supplicant.conf": _wifi(settings),
    }


def network_in(files: Mapping[str, str]) -> dict[str, str]:
    """Return the values that `render_network` was given, but for the password, as they are typed.

    These files are the only record of them that every version has kept.
    """

    def find(key: str, *names: str, value: str = ".*") -> list[str]:
        return re.findall(f"(?m)^ *{key}=({value})$", "\n".join(files[name] for name in names))

    ssid = "".join(find("ssid", "wpa_supplicant.conf", value="(?:[0-9a-f]{2})+")[:1])
    return {
        "hostname": files["hostname"].strip(),
        "wifi_name": bytes.fromhex(ssid).decode(errors="replace"),
        "wifi_country": " ".join(find("country", "wpa_supplicant.conf")),
        "ethernet_address": " ".join(find("Address", "eth0.conf")),
        "wifi_address": " ".join(find("Address", "wlan0.conf")),
        "gateway": " ".join(find("Gateway", "eth0.conf", "wlan0.conf")[:1]),
        "dns": " ".join(find("DNS", "eth0.conf")),
    }


def read(settings_dir: Path) -> dict[str, str]:
    """Return the files of `render_network`, and the passwords. A missing file reads as empty."""
    paths = (settings_dir / "system" / name for name in (*render_network(Settings()), PASSWORDS))
    return {p.name: p.read_text("utf-8", "replace") if p.exists() else "" for p in paths}


def write(settings_dir: Path, files: Mapping[str, str]) -> None:
    for name, content in files.items():
        path = settings_dir / "system" / name
        if path.is_symlink():  # Writing through it could change a file outside these settings.
            path.unlink()
        write_atomically(path, content.encode(), 0o600 if name in _PRIVATE else 0o644)


def _network(settings: Settings, address: Interface | None, metric: int) -> str:
    """Return the systemd-networkd settings for one interface."""
    lines = ["[Network]", *(f"DNS={server}" for server in settings.dns)]
    if address:
        lines += ["DHCP=no", f"Address={address}"]
        if settings.reaches_gateway(address):
            lines += ["[Route]", f"Gateway={settings.gateway}", f"Metric={metric}"]
    return "\n".join([*lines, ""])


def _wifi(settings: Settings) -> str:
    """Return wpa_supplicant.conf.

    The network's name and key are written in hexadecimal, so that none of their characters can be
    read as syntax.
    """
    if not settings.wifi_name:
        return ""
    name, password = settings.wifi_name.encode(), (settings.wifi_password or "").encode()
    if not password:
        security = "key_mgmt=NONE"
    elif len(password) == 64:
        security = f"psk={password.decode()}"
    else:
        security = f"psk={hashlib.pbkdf2_hmac('sha1', password, name, 4096, 32).hex()}"
    return (
        f"country={settings.wifi_country}\nctrl_interface=/run/wpa_supplicant\n"
        f"network={{\n  ssid={name.hex()}\n  scan_ssid=1\n  {security}\n}}\n"
    )


def _modem_rule(usb_id: str) -> str:
    """Return a udev rule that keeps the feeder off this USB device's serial ports."""
    vendor, product = usb_id.split(":")
    return (
        f'SUBSYSTEM=="tty", ATTRS{{idVendor}}=="{vendor}", ATTRS{{idProduct}}=="{product}", '
        'ENV{AISMIXER_FEEDER}="0"\n'
    )
