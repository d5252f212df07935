"""What a message costs. docs/reference/performance.md has the method and the figures."""
