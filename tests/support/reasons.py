"""The modules in which health's reasons are made."""

from importlib import import_module
from pathlib import Path

from aismixer import health

REASON_FILES = sorted(Path(health.__file__).parent.glob("*reasons.py"))
REASON_MODULES = [import_module(f"aismixer.health.{path.stem}") for path in REASON_FILES]
