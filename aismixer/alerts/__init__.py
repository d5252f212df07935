"""Tells people when something breaks. This is imported only when `alerts` is set.

    conditions -> incidents -> events -> digest -> notices -> an outbox for each URL -> Apprise

Everything up to the outboxes is pure, is given its clock, and can be saved as plain data.
`service.py` joins it to the mixer, to the disk, and to the child process that runs Apprise.
"""
