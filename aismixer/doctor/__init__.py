"""The checks behind `aismixer doctor`. Each takes the loaded setup, and yields findings."""
