"""YAML in, frozen typed values out. Whatever leaves this package has been validated."""

from pathlib import Path

DEFAULT_PATH = Path("/etc/aismixer/config.yaml")
