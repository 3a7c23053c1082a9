"""One module for each kind of record: what it changes, its line in a timeline, and its event."""
