"""UDPSEC, the authenticated and encrypted uplink. Bytes and time go in, and bytes come out."""
