"""What AIS messages say, and the filters that depend on it. Nothing here does I/O."""
