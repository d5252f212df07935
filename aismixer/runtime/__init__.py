"""Wires the parts together, and keeps them running."""
