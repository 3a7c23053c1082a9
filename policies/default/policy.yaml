description: Every required case passes, and nothing is critical.
