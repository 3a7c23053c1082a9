"""A release gate. docs/architecture.md follows one request through these packages."""
