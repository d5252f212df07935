authorized_clients:
  - name: pier_4
    pubkey: A9YP6HxJi+YkWl9PA3zmqZStE9jo9E4T0jz8cGAQHk4S
