"""Worked examples. Each has a make target, as in `make maintenance`."""
