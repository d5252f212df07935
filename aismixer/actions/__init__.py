"""The fixed actions that change a machine's settings, and that need root on an installed one."""
