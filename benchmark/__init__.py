"""The gate beside its peers. Run `python -m benchmark --help`."""
