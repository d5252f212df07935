"""Sets up the Raspberry Pi image, at each boot, from a folder on its boot partition."""
