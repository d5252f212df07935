authorized_clients:
  - name: pier_4
    pubkey: Awkhzpuq4wkmxLExt4f8vR6P9dkl07dyM6asMQnmji80
