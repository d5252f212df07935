"""The uplink's framing and state machines, as docs/reference/uplink-protocol.md describes them. No I/O."""
