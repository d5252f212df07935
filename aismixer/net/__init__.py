"""What inputs and destinations share: sockets, name resolution and keeping a state."""
