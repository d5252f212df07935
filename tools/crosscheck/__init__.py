"""Checks the AIS decoder, field by field, against two independent ones: gpsdecode and pyais."""
