"""RAUC's "custom" boot loader back end, through which it reads and changes the boot state."""

import sys
from collections.abc import Sequence

from aismixer.updates.boot_sectors import BootSectors, of_this_card
from aismixer.updates.boot_state import BootState, Slot


def answer(words: Sequence[str], sectors: BootSectors) -> str:
    """Carry out one of RAUC's requests. Raises ValueError to refuse it."""
    state = sectors.read()
    match words:
        case ["get-primary"]:
            return state.trial or state.proven
        case ["get-state", name]:
            return "good" if Slot(name) in (state.proven, state.trial) else "bad"
        case ["set-primary", name]:
            sectors.write(state.without_trial() if name == state.proven else state.with_trial())
        case ["set-state", name, "good"] if name in (state.proven, state.trial):
            sectors.write(state if name == state.proven else BootState(Slot(name)))
        # RAUC marks a slot bad before it writes to it, so this guards the only slot known to work.
        case ["set-state", name, "bad"] if Slot(name) is not state.proven:
            sectors.write(state.without_trial())
        case _:
            raise ValueError(f"'{' '.join(words)}' is refused while slot {state.proven} is proven")
    return ""


if __name__ == "__main__":
    try:
        print(answer(sys.argv[1:], of_this_card()))
    except (OSError, ValueError) as error:
        sys.exit(str(error))
