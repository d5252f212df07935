"""The trials of a cluster, which are audited at a shared destination and in the merged archive."""
