"""The fault drill. docs/faults.md describes its method."""
