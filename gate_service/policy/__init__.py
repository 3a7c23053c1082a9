"""Policy folders: loading, checking, digests and bindings."""
