rules:
  idiomatic:
    # A rule is one file that the gate loads by itself, so folders need not mirror packages.
    directory-package-mismatch:
      level: ignore
    # The gate asks for each package by name.
    no-defined-entrypoint:
      level: ignore
  performance:
    with-outside-test-context:
      ignore:
        files: ["*_test.rego"]
  style:
    external-reference:
      ignore:
        files: ["*_test.rego"]
    rule-length:
      ignore:
        files: ["*_test.rego"]
