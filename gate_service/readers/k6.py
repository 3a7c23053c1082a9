"""k6's summary, from --summary-export or from handleSummary. Each threshold is a case."""

from typing import Any

from gate_service.readers.reading import Reading
from releasegate import v1 as pb

# In --summary-export, true means that a threshold was crossed.
CANNOT_BE_MAPPED = True


def recognises(document: dict[str, Any]) -> bool:
    return "root_group" in document and isinstance(document.get("metrics"), dict)


def read(reading: Reading, document: dict[str, Any]) -> None:
    for name, metric in sorted(document["metrics"].items()):
        with reading.at(f": metrics.{name}"):
            for expression, result in (metric.get("thresholds") or {}).items():
                crossed = result if isinstance(result, bool) else result["ok"] is not True
                measurement = pb.Measurement(id=f"{name} - {expression}")
                if crossed or _has_samples(metric.get("values", metric)):
                    measurement.passed = not crossed
                else:
                    measurement.problem, measurement.note = "unscored", "the metric has no samples"
                reading.add(measurement)
    if not reading.request.measurements:
        raise ValueError("has no thresholds, so nothing in it passes or fails; add them to the script's options")


def _has_samples(values: dict[str, Any]) -> bool:
    """k6 passes a threshold on a metric that was never measured. A counter may rightly stay at 0."""
    if "passes" in values:
        return bool(values["passes"] or values.get("fails"))
    is_trend = any(key in ("avg", "med") or key.startswith("p(") for key in values)
    return not is_trend or any(value for key, value in values.items() if key != "thresholds")
