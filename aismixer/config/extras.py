"""The libraries that only some configs need."""

from importlib.util import find_spec

from aismixer.config.faults import Faults, Place

# For each extra: its modules, and the Debian package of each.
_EXTRAS = {
    "web": {"aiohttp": "python3-aiohttp", "prometheus_client": "python3-prometheus-client"},
    "mqtt": {"paho": "python3-paho-mqtt"},
}


def missing_packages(extra: str) -> list[str]:
    return [package for module, package in _EXTRAS[extra].items() if find_spec(module) is None]


def require(extra: str, feature: str, place: Place, faults: Faults) -> None:
    if missing := " ".join(missing_packages(extra)):
        mend = f"sudo apt install {missing}, or in a clone: pip install '.[{extra}]'"
        faults.add(place, f"{feature} needs a library that is not installed; {mend}")
