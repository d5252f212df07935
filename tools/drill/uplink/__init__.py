"""The trials of the acknowledged uplink, which are audited through the hub's archive."""
