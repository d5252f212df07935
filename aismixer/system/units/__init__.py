"""What the systemd units need beyond a mixer and a feeder."""
