"""The two ways to run Rego."""
