"""The gate command. It parses, calls and prints, and decides nothing."""
