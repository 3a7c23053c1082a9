"""The append-only chain of records, and the query tables derived from it."""
