"""NMEA 0183: sentences, TAG blocks, and cutting streams into lines. Nothing here does I/O."""
