"""Worked examples. Run one from the repository's root, as in `python -m examples.maintenance`."""
