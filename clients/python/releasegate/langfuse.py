"""Measurements from a Langfuse experiment. Langfuse itself is not imported."""

from collections.abc import Collection, Mapping
from typing import Any

from releasegate import v1 as pb
from releasegate.errors import InvalidInput
from releasegate.metadata import add_scores, apply_metadata, means_critical


def measurements(result: Any, verdicts: Collection[str] | None = None) -> list[pb.Measurement]:
    """`result` is what run_experiment returned, or its dump.

    An item passes if each of the boolean evaluations named in `verdicts` is there and true. By default those are
    all that any item has. Langfuse drops an item whose task raised, so only the required list shows that gap.
    """
    items = _get(result, "item_results")
    if items is None:
        raise InvalidInput("expected a Langfuse experiment result, which has item_results")
    if verdicts is None:
        verdicts = {_get(e, "name") for item in items for e in _get(item, "evaluations") or () if _is_verdict(e)}
    found = []
    for index, item in enumerate(items):
        try:
            found.append(_measurement(item, verdicts))
        except ValueError as error:
            raise InvalidInput(f"item_results[{index}]: {error}") from None
    return found


def _measurement(item_result: Any, verdicts: Collection[str]) -> pb.Measurement:
    item, evaluations = _get(item_result, "item"), _get(item_result, "evaluations") or ()
    measurement = pb.Measurement(id=str(_get(item, "id") or ""))
    for metadata in (_get(part, "metadata") for part in (item, *evaluations)):
        if isinstance(metadata, Mapping):
            apply_metadata(measurement, metadata.items())
    if not measurement.id:
        raise ValueError("the item has no ID; give it metadata={'case_id': ...}")
    values = [(_get(evaluation, "name"), _get(evaluation, "value")) for evaluation in evaluations]
    apply_metadata(measurement, [(name, value) for name, value in values if means_critical(name)])
    add_scores(measurement, [(name, value) for name, value in values if not means_critical(name)])
    results = [
        (_get(e, "name"), _get(e, "value")) for e in evaluations if _is_verdict(e) and _get(e, "name") in verdicts
    ]
    # The service remembers these, which is how it notices a judge that raised on every item.
    measurement.graded_by.extend(sorted({name for name, _ in results}))
    if any(value not in (True, 1) for _, value in results):
        measurement.passed = False
    elif lacking := set(verdicts).difference(name for name, _ in results):
        measurement.problem, measurement.note = "unscored", f"lacks the evaluation {', '.join(sorted(lacking))}"
    elif results:
        measurement.passed = True
    else:
        measurement.problem, measurement.note = "unscored", "has no boolean evaluation"
    return measurement


def _is_verdict(evaluation: Any) -> bool:
    boolean = isinstance(_get(evaluation, "value"), bool) or _get(evaluation, "data_type") == "BOOLEAN"
    return bool(boolean and not means_critical(_get(evaluation, "name")))


def _get(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
