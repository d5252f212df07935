"""Updates the Pi image, which has two root slots. docs/updates.md describes how."""
