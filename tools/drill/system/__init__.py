"""A long drill of the whole system: stations, two clustered hubs, and all that they feed."""
