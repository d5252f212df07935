"""The archive and the history, on SQLite. Everything here blocks, so the service calls it from a
thread. docs/reference/archive-format.md describes the files."""
