"""Counters, conditions, the verdict and the report. Nothing here does I/O."""
