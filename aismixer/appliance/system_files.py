"""Turns the settings into the operating system's config files.

The files are kept on the data partition, and the root file system has a symlink to each.
"""

import hashlib

from aismixer.appliance.settings import Interface, Settings

PRIVATE = ("wpa_supplicant.conf",)


def render(settings: Settings) -> dict[str, str]:
    """Return the content of each file, by file name."""
    servers = " ".join(settings.ntp_server)
    return {
        "hostname": f"{settings.hostname}\n",
        "eth0.conf": _network(settings, settings.ethernet_address, metric=100),
        "wlan0.conf": _network(settings, settings.wifi_address, metric=600),
        "wpa_supplicant.conf": _wifi(settings),
        "timesyncd.conf": f"[Time]\nNTP={servers}\n" if servers else "",
        "modems.rules": "".join(map(_modem_rule, settings.modems)),
    }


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
