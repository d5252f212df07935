"""A user's program that runs the mixer with a processor of its own, which drops channel B."""

import sys

from aismixer import mixer
from aismixer.core import OutputBatch, PythonDataPlaneProcessor


class ChannelAOnly:
    def __init__(self):
        self.standard = PythonDataPlaneProcessor()

    def process(self, frame, snapshot):
        outputs = self.standard.process(frame, snapshot).outputs
        return OutputBatch(tuple(output for output in outputs if b",B," not in output.message))


if __name__ == "__main__":
    sys.exit(mixer.run(sys.argv[1], ChannelAOnly()))
