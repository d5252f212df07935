"""Several hubs as one, on Valkey or Redis. A hub with no `cluster:` imports none of this.

- The store decides only who sends a message, and carries each hub's account of itself. No message
  passes through it, and nothing in it can authorise a station.
- A repeat is better than a loss. Whatever goes wrong with the store, the hub relays by itself.
"""
