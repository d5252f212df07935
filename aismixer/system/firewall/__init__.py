"""Generates and loads the nftables table that protects the mixer's listening ports."""
