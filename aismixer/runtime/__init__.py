"""Wires inputs, engine and destinations together as a service, and keeps them running."""
