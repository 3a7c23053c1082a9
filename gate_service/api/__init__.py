"""Every operation, and who may call it."""
