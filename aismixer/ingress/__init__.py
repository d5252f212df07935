"""The way in: one file for each transport, and the fan-in where they meet."""
