"""The scenarios of image/test, and the emulated Pi that they run on."""
