"""The uplink's framing and state machines, as docs/uplink-protocol.md describes them. No I/O."""
