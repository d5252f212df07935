"""An AIS relay that reassembles, deduplicates, tags, routes and forwards NMEA."""

__version__ = "1.1.0"
