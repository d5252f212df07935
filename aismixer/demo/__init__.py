"""Made-up ships, receivers and stations, for `aismixer demo`."""
