authorized_clients:
  - name: pier_4
    pubkey: AgLTn11FFL/EX8+UVGQUPpAemximALYj+/Ud/y6KaLRa
