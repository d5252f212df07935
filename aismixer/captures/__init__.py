"""Captures, which are files of NMEA: reading them, timing them, mixing them and writing them.

A line travels through `reader`, `runs`, `timeline`, `merge` and `mixing` to one of the `writers`.
Each step holds a bounded number of lines, so memory does not grow with the length of a file.
"""
