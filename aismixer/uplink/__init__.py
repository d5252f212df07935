"""The uplink's framing and state machines, with no I/O. See docs/reference/uplink-protocol.md."""
