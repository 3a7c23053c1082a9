"""What the messages mean: when two are the same, their stages, and their limits."""
