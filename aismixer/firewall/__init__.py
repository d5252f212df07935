"""The nftables table that guards our ports: its rules, and the kernel's copy of them."""
