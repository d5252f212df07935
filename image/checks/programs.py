"""Runs this machine's programs."""

import subprocess

PATIENCE = 1800
"""Seconds. Writing a whole slot takes a fraction of this, even on a busy machine."""


def run(*words, data=None, allow=(0,)):
    done = subprocess.run(list(map(str, words)), input=data, capture_output=True, timeout=PATIENCE)
    if done.returncode not in allow:
        output = (done.stdout + done.stderr).decode(errors="replace")
        raise RuntimeError(f"{words[0]} ... {words[-1]} gave {done.returncode}:\n{output}")
    return done.stdout.decode(errors="replace").strip()
