"""The steps that the systemd units run as `aismixer unit STEP`. A step's docstring is its help.

All of these modules are imported for every step, so each step imports what is slow or large itself.
"""
