"""Checks settings in a scratch folder, so that a fault leaves the real ones as they were."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from aismixer.actions.allowed_paths import AllowedPaths
from aismixer.actions.own_page import check_own_page
from aismixer.actions.protocol import Problem, Rejected
from aismixer.actions.settings_folder import Files, SettingsFolder
from aismixer.config.faults import ConfigError, Fault
from aismixer.config.load import Setup, load
from aismixer.config.mixer import Config
from aismixer.config.path_policy import path_policy
from aismixer.config.secrets import DEFAULT_AUTHORIZED_KEYS, DEFAULT_PRIVATE_KEY
from aismixer.system import authorized_keys
from aismixer.udpsec import keys

OWN_KEY = str(DEFAULT_PRIVATE_KEY)


class DryRun(NamedTuple):
    """What a dry run has found out about settings that have no fault."""

    warnings: list[Problem]
    files_used: set[str]
    """The files of the folder that they would read, whether or not those are there."""
    new_key: bytes | None
    """A private key for the usual path, if they need one there and there is none."""


def dry_run(folder: SettingsFolder, files: Files) -> DryRun:
    """Load `files` as if they were all of the settings. Raises Rejected if they have faults."""
    key = files.get(OWN_KEY, keys.private_pem(keys.generate()))
    with TemporaryDirectory(prefix="aismixer-") as scratch:
        copy = Path(scratch).resolve()
        for name, data in {**files, OWN_KEY: key}.items():
            (copy / name).parent.mkdir(exist_ok=True)
            (copy / name).write_bytes(data)
        allowed = AllowedPaths(folder, copy)
        try:
            setup = _load(copy / folder.config.name, allowed)
            warnings = [*setup.warnings, *check_own_page(folder.config, setup.config)]
        except ConfigError as error:
            # The readers of secrets word a refusal in their own way, which hides its reason.
            refused = {each.place for each in allowed.refusals}
            others = [each for each in error.faults if each.place not in refused]
            raise Rejected(_problems([*allowed.refusals, *others], copy)) from None
    needs_key = any(each.private_key == key for each in setup.with_feeders)
    lacks_key = OWN_KEY not in files and folder.is_ours(OWN_KEY)
    return DryRun(
        _problems(warnings, copy),
        allowed.files_named | _read_by_default(setup.config, copy),
        key if needs_key and lacks_key else None,
    )


def _load(config: Path, allowed: AllowedPaths) -> Setup:
    with path_policy(allowed):
        setup = load(config)
        # Only a hub loads its stations, but the page and `aismixer keys` read them on any machine.
        with suppress(ConfigError):
            authorized_keys.read(setup.config.authorized_keys_file)
    allowed.refusals.raise_any()
    return setup


def _read_by_default(config: Config, copy: Path) -> set[str]:
    paths = [copy / DEFAULT_AUTHORIZED_KEYS, config.udp_alias_map_file]
    paths += [config.alerts.urls_file] if config.alerts else []
    return {str(path.relative_to(copy)) for path in paths if path.is_relative_to(copy)}


def _problems(faults: Iterable[Fault], copy: Path) -> list[Problem]:
    def relative(text: str) -> str:
        return text.replace(f"{copy}/", "")

    return [Problem(relative(f.place.file), f.place.line, relative(f.message)) for f in faults]
