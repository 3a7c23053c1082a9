"""What a rule may declare in its METADATA."""

import pytest
from harness import ok

from gate_service.policy.policy import Policy
from gate_service.policy.rules import shipped_sources
from releasegate.errors import InvalidInput


@pytest.mark.parametrize(
    ("name", "right", "wrong", "cause"),
    [
        ("critical", "check: critical", "check: critcal", "check.*unknown.*critical"),
        ("critical", "#   check: critical\n", "", "check.*unknown"),
        ("critical", "check: critical", "check: custom", "check.*unknown"),
        ("critical", "scope: case", "scope: cases", "scope"),
        ("critical", "reads: [required, critical", "reads: [required, critcal", "reads.*'critcal'"),
        ("history", "reads: [history", "reads: [histroy", "reads.*'histroy'"),
        ("history", "policy.max_submissions]", "policy.max_submission]", "reads.*'policy.max_submission'"),
        ("trial", "reads: [trial", "reads: [trail", "reads.*'trail'"),
    ],
)
def test_a_shipped_rule_with_a_slip_in_its_metadata_is_refused_at_load(name, right, wrong, cause):
    path, files = f"rules/{name}.rego", shipped_sources() | {"policy.yaml": "{}"}
    with pytest.raises(InvalidInput, match=f"{path}.*{cause}"):
        Policy("default", files | {path: files[path].replace(right, wrong, 1)})


def use_own_rule(gate, code):
    rule = f"""# METADATA
# custom:
#   scope: case
#   codes:
#     {code}: {{remedy: Ask the owner.}}
package gate.custom.own

hold contains {{"code": "{code}", "case": i, "message": "is ours"}} if {{
    some i, case in input.cases
    case.scores.ours > 0
}}
"""
    request = {"required": ["a"], "measurements": [ok("a", scores={"ours": 1})]}
    gate.use(
        {}, own_rego=rule, examples_yaml=[{"name": "n", "request": request, "decision": "hold", "reasons": [code]}]
    )


def test_a_policys_own_rule_may_not_take_a_reserved_code(gate):
    with pytest.raises(InvalidInput, match="the gate has this code already"):
        use_own_rule(gate, "CANDIDATE_ROLLED_BACK")
