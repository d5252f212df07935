"""Made-up ships and receivers, for `aismixer demo`."""
