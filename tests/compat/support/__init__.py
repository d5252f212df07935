"""What the compatibility tests share. Only `card.boot` imports anything private of the product."""
