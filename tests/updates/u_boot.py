"""Runs the image's own boot script, with U-Boot's commands as shell functions.

image/test runs the same script in the real U-Boot, which is too slow to try every power cut in.
"""

import os
import re
import subprocess
import zlib
from functools import cache

from tests.support.process import ROOT

SECTORS = (0x2000, 0x4000)
COMMANDS = r"""
hex() { printf -v "$1" %d "0x${2#0x}"; }
setenv() { printf -v "$1" %s "${*:2}"; }
run() { eval "${!1}"; }
itest() { hex a "$1"; hex b "$3"; test $a "$2" $b; }
setexpr() {
    if [ "$2" = sub ]; then setenv "$1" "${!1/$3/}"; return; fi
    hex a "$2"; hex b "$4"; printf -v "$1" %x $((a $3 b))
}
mmc() {
    case $1 in
    read) hex a "$3"; a=copy_$a; buffer=${!a} ;;
    write) [ -n "$card_is_writable" ] && echo "write $3 $buffer" ;;
    esac
}
env() {
    case $1 in
    import) [ -n "$buffer" ] && for pair in $buffer; do
        if [[ " ${*:5} " = *" ${pair%=*} "* ]]; then eval "$pair"; fi; done ;;
    export) buffer=; for name in "${@:6}"; do buffer+="$name=${!name} "; done ;;
    esac
}
fdt() { firmware_args=aismixer.no_early_watchdog; }
part() { root_uuid=$3; }
load() { [[ $with_kernel = *${2#*:}* ]]; }
booti() { echo "boot $bootargs"; exit; }
reset() { exit; }
devnum=0
"""


def boot(card, slots_with_kernel, is_writable=True):
    """The kernel's command line, or None if U-Boot has reset the board."""
    with card.open("rb") as file:
        copies = tuple(_pairs_in(os.pread(file.fileno(), 512, 512 * each)) for each in SECTORS)
    partitions = "".join({"A": "2", "B": "3"}[slot] for slot in slots_with_kernel)
    for line in _what_it_does(copies, partitions, is_writable):
        verb, rest = line.split(" ", 1)
        if verb == "boot":
            return rest
        sector, *pairs = rest.split()
        body = "".join(f"{pair}\0" for pair in sorted(pairs)).encode().ljust(508, b"\0")
        with card.open("r+b") as file:
            data = zlib.crc32(body).to_bytes(4, "little") + body
            os.pwrite(file.fileno(), data, 512 * int(sector, 16))
            os.fsync(file.fileno())
    return None


def _pairs_in(sector):
    is_whole = zlib.crc32(sector[4:]) == int.from_bytes(sector[:4], "little")
    return " ".join(re.findall(r"\w+=\w+", sector[4:].decode())) if is_whole else ""


@cache
def _what_it_does(copies, partitions, is_writable):
    variables = {f"copy_{sector}": pairs for sector, pairs in zip(SECTORS, copies, strict=True)}
    variables |= {"with_kernel": partitions, "card_is_writable": "yes" * is_writable}
    script = COMMANDS + (ROOT / "image/boot/boot.cmd").read_text()
    done = subprocess.run(
        ["/bin/bash", "-c", script], env=variables, capture_output=True, text=True
    )
    assert not done.stderr
    return done.stdout.splitlines()
