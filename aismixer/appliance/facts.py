"""Adds to the report what a user needs to know of the settings that are in force."""

import json
from contextlib import suppress
from pathlib import Path

from aismixer.appliance import folder, wireguard
from aismixer.appliance.joining import FACT, CardJoin
from aismixer.appliance.report import Report
from aismixer.appliance.staging import with_relative_paths
from aismixer.config import secrets
from aismixer.config.admin import read_admin_alone
from aismixer.config.document import read_file
from aismixer.config.faults import ConfigError, Place
from aismixer.config.load import load
from aismixer.system.page_secrets import OWN_FOLDER, PageSecrets
from aismixer.udpsec import keys


def hostname(settings_dir: Path) -> str:
    return (settings_dir / "system/hostname").read_text().strip()


def describe_station(settings_dir: Path, report: Report) -> None:
    """Add the host name, SSH access, public key and any config problems."""
    ssh_keys = settings_dir / "system/ssh_keys"
    has_ssh = ssh_keys.exists() and ssh_keys.stat().st_size
    name = f"{hostname(settings_dir)}.local"
    report.facts["Host name"] = name
    report.facts["SSH"] = f"ssh admin@{name}" if has_ssh else "off, as it has no key"
    with suppress(ConfigError):  # Its unit says what is wrong with a file that was edited there.
        if tunnel := wireguard.load(settings_dir):
            report.facts["Tunnel"] = tunnel.in_words()
    installed = settings_dir / "aismixer"
    key_file = installed / secrets.DEFAULT_PRIVATE_KEY
    try:
        setup = load(installed / folder.CONFIG)
        key_file = setup.config.private_key_file
        report.notes += map(str, with_relative_paths(setup.warnings, installed))
    except ConfigError as error:
        faults = with_relative_paths(error.faults, installed)
        report.notes += [f"the mixer cannot start: {fault}" for fault in faults]
    try:
        key = keys.parse_private(secrets.read_private_key(key_file, Place()))
        report.facts["Station public key"] = keys.as_text(keys.public_point(key))
    except ConfigError as error:
        report.notes.append(str(error))


def describe_page(settings_dir: Path, report: Report) -> None:
    """Add how to get into the set-up page. Its certificate and code are made if need be."""
    config, admin = settings_dir / "aismixer" / folder.CONFIG, None
    with suppress(ConfigError):  # The fault is among the notes already.
        admin = read_admin_alone(read_file(config), config)
    if admin is None:
        report.facts["Set-up page"] = "off, as config.yaml has no valid admin section"
        return
    page, address = PageSecrets(config.parent / OWN_FOLDER), admin.address
    if admin.listen_ip in ("0.0.0.0", "::"):
        address = f"{hostname(settings_dir)}.local:{admin.listen_port}"
    report.facts["Set-up page"] = f"https://{address}"
    report.facts["One-time code"] = page.first_code() or "none, as the page has a password"
    report.facts["Certificate SHA-256"] = page.fingerprint()


def describe_join(join: CardJoin, settings_dir: Path, report: Report) -> None:
    """Add what became of the card's code, and how to get back an uplink that has since gone."""
    report.facts[FACT] = join.status
    config = (settings_dir / "aismixer" / folder.CONFIG).read_text("utf-8", "replace")
    if join.uplink and join.uplink["remote_public_key"] not in config:
        report.notes.append(
            "config.yaml no longer sends to the hub that this station joined. If it should, add "
            f"this line under forwarders: - {json.dumps(join.uplink, ensure_ascii=False)}"
        )
