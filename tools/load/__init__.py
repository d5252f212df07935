"""What the benchmark and the soak share: a relay to watch, and traffic to give it."""
