"""What inputs and destinations share: sockets, names, dialling, listening and the client table."""
