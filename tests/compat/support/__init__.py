"""What the compatibility tests share. Only `card` imports anything private of the product."""
