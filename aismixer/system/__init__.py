"""The operating system around the service: systemd, logs, files and the firewall."""
