"""One file for each subject of the set-up page."""
