"""Sizes past which input is refused. docs/api.md states them."""

MAX_CASES = 250_000
MAX_LIST_ENTRIES = 2_000_000
MAX_ID_LENGTH = 4096
MAX_NAME_LENGTH = 256
MAX_SCORES = 500
MAX_CONTROLLERS = 100
MAX_TEXT_LENGTH = 65_536
# A candidate is copied into every record of its trial.
MAX_LABEL_LENGTH = 1024
MAX_CANDIDATE_BYTES = 16 * 2**10
MAX_CONTEXT_BYTES = 64 * 2**10
MAX_SOURCES_BYTES = 4 * 2**20
# A service's active corrections are copied into each of its decisions.
MAX_CORRECTIONS_BYTES = 16 * 2**20
MAX_WAIVER_BYTES = 8192
MAX_FILE_BYTES = 512 * 2**20
MAX_POLICY_FILE_BYTES = 16 * 2**20
MAX_NESTING = 100
MAX_SHARDS = 1000
MAX_SUITES = 100
MAX_ENVIRONMENTS = 50
