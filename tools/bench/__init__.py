"""What a message costs. docs/performance.md has the method and the figures."""
