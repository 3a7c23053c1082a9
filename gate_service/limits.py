"""Sizes past which input is refused. docs/api.md states them."""

MAX_CASES = 250_000
MAX_ID_LENGTH = 4096
MAX_NAME_LENGTH = 256
MAX_CONTROLLERS = 100
MAX_FILE_BYTES = 512 * 2**20
MAX_POLICY_FILE_BYTES = 16 * 2**20
MAX_NESTING = 100
