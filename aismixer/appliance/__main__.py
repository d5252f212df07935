"""Entry point of aismixer-setup.service.

A file that is refused is reported in report.txt, and does not make the unit fail.
"""

import sys

from aismixer.appliance.folder import SOURCE
from aismixer.appliance.host import Host
from aismixer.appliance.importer import Importer
from aismixer.appliance.store import STORE


def main() -> None:
    if not STORE.current.is_symlink():
        sys.exit("This is for the aismixer appliance image only, which runs it at each boot.")
    print(*Importer(SOURCE, STORE, Host()).run().lines(), sep="\n")


if __name__ == "__main__":
    main()
