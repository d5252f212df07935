"""The set-up page. It is a process of its own, and changes things only through `actions`."""
