"""U-Boot's side of the boot counter. Each boot is cut as soon as a kernel has started."""

import re

from aismixer.updates.boot_sectors import OFFSETS
from aismixer.updates.boot_state import BootState, Failure, Slot
from checks.card import SLOT_B
from checks.claims import check, has, same
from checks.emulator import NO_WATCHDOG
from checks.station import Talker

ON_TRIAL = BootState(Slot.A).with_trial()


def scenario(bench):
    card = bench.card("loader")
    card.copy_slot_a_to_b()
    state = card.boot_state

    def arguments(name, **options):
        """The kernel's command line. A receiver talks all the while."""
        with bench.boot(card, name, **options) as pi, Talker(pi):
            return pi.wait("a kernel", lambda: re.search("command line: (.*)\n", pi.log()), 0.2)[1]

    def slot(name):
        return " ".join(re.findall(r"(?<=rauc\.slot=).|(?<=aismixer\.)trial", arguments(name)))

    # Imager adds such a word to cmdline.txt, and to U-Boot a semicolon ends a command.
    given = arguments("fresh", arguments=f"{NO_WATCHDOG} ds=nocloud;i=rpi-imager")
    has("a fresh card boots A", given, "ds=nocloud;i=rpi-imager", "-02 rauc.slot=A ro ")

    state.write(ON_TRIAL)
    same("a slot on trial is booted", slot("first-try"), "B trial")
    same("and the try is counted", state.read(), BootState(Slot.A, Slot.B, 1))
    spoil(card, copy=1)
    same("a count that was cut short leaves the one before", state.read(), ON_TRIAL)
    same("which U-Boot goes by too", slot("torn-count"), "B trial")
    same("and it writes over the torn copy", state.read(), BootState(Slot.A, Slot.B, 1))

    with bench.boot(card, "hang", arguments="") as pi:
        pi.wait_for_reset()
        check("the watchdog is armed before the kernel runs", "command line" not in pi.log())
    same("after two tries it goes back", slot("out-of-tries"), "A")
    same("and notes why", state.read(), BootState(Slot.A, failure=Failure.BOOT))

    state.write(BootState(Slot.B))
    card.put("uboot.env", bytes(range(256)) * 64)
    same("a damaged uboot.env does not let a receiver stop it", slot("damaged-env"), "B")

    card.change(SLOT_B, "rm /vmlinuz", "symlink /vmlinuz etc/passwd")
    same("if the proven slot has lost its kernel, it takes the other", slot("proven-broken"), "A")
    state.write(ON_TRIAL)
    with bench.boot(card, "no-kernel") as pi:
        pi.wait_for_reset()
    same("a file that is no kernel ends a trial", state.read().failure, Failure.KERNEL)

    spoil(card, copy=0)
    spoil(card, copy=1)
    same("with both copies spoilt, it boots A", slot("no-state"), "A")


def spoil(card, copy):
    with card.path.open("r+b") as file:
        file.seek(OFFSETS[copy] + 20)
        file.write(b"\xff" * 400)
