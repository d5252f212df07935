"""The status page and metrics. This is imported only when `http` is set."""
