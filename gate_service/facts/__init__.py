"""Measurements joined and counted. Nothing here does I/O or gives a verdict."""
