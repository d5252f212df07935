"""Tells people when something breaks. This is imported only when `alerts` is set."""
