"""The control socket: one JSON object a line. File permissions are its access control."""
