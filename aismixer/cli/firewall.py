"""Print the nftables rules that the config implies. The installed service loads them itself."""

import argparse

from aismixer.config.load import load
from aismixer.system.firewall import rules
from aismixer.system.firewall.ssh import ssh_ports


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--default-deny",
        action="store_true",
        help="also close every other port, but for SSH, DHCP, mDNS and essential ICMP",
    )
    mode.add_argument("--off", action="store_true", help="only delete our table")


def run(args: argparse.Namespace) -> int:
    if args.off:
        print(rules.REMOVAL, end="")
    else:
        print(rules.script(load(args.config).listeners, args.default_deny, ssh_ports()), end="")
    return 0
