"""Running Rego: Wasm for the shipped rules, and OPA for all others."""
