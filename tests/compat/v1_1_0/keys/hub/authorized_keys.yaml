authorized_clients:
  - name: pier_4
    pubkey: AhOy6XYOunGHzVynyo4w0KcI+shIgSuUeAJPfJZEFRmK
