"""The fault drill. docs/reference/faults.md describes its method."""
