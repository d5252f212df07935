"""Checks for the optional libraries that only some configs need."""

from importlib.util import find_spec

from aismixer.config.faults import Faults, Place

# For each pip extra, this maps the modules it installs to the Debian packages that provide them.
_EXTRAS = {
    "web": {"aiohttp": "python3-aiohttp", "prometheus_client": "python3-prometheus-client"},
    "mqtt": {"paho": "python3-paho-mqtt"},
    "admin": {
        "aiohttp": "python3-aiohttp",
        "jinja2": "python3-jinja2",
    },
    "cluster": {"redis": "python3-redis"},
    "alerts": {"apprise": "apprise"},
    "http": {"aiohttp": "python3-aiohttp"},
}


def missing_packages(extra: str) -> list[str]:
    """Return the Debian package of each module of the pip extra that is not installed."""
    return [package for module, package in _EXTRAS[extra].items() if find_spec(module) is None]


def require(extra: str, feature: str, place: Place, faults: Faults) -> None:
    """Add a fault, with the command that fixes it, if the extra that `feature` needs is missing."""
    if missing := " ".join(missing_packages(extra)):
        fix = f"sudo apt install {missing}, or in a clone: pip install '.[{extra}]'"
        faults.add(place, f"{feature} needs a library that is not installed; {fix}")
