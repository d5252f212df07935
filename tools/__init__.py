"""Programs that measure and stress aismixer. None of this is installed with it."""
