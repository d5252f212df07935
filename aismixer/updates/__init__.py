"""Updates the Pi image, which has two root slots. docs/reference/updates.md describes how."""
