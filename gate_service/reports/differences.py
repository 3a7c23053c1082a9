"""How a candidate differs from its release and from its baseline, in the words that every format shares."""

from dataclasses import dataclass

from gate_service.facts.comparison import in_points
from gate_service.output import naming, wording
from gate_service.output.figures import figure, percent
from gate_service.output.words import count_of, shorten
from releasegate import v1 as pb


@dataclass
class Difference:
    title: str
    fields: list[tuple[str, str]]
    comparison: pb.Comparison | None = None


def of_decision(decision: pb.EvaluateResponse, changes: pb.Changes | None) -> list[Difference]:
    """The release comes first, whether or not a rule read it, and then every other comparison that a rule read."""
    read = list(decision.comparisons or ([decision.comparison] if decision.HasField("comparison") else []))
    release, found = "the release", []
    if changes and changes.HasField("release_candidate"):
        release += f" {wording.candidate(changes.release_candidate)}"
        whole = next((comparison for comparison in read if comparison.baseline_id and not comparison.group), None)
        if whole:
            read.remove(whole)
        elif changes.HasField("comparison"):
            whole = changes.comparison
        results = fields_of(whole) if whole else [("Results", "not compared, for lack of evidence on the same cases")]
        components = [
            ("Component", f"{part.name}: {part.before or 'none'} -> {part.after or 'none'}")
            for part in changes.components
        ]
        found.append(Difference(f"Against {release}", results + components, whole))
    for comparison in read:
        group = f", in the group {comparison.group}" if comparison.group else ""
        title = f"Against {release if comparison.baseline_id else 'the baseline'}{group}"
        found.append(Difference(title, fields_of(comparison), comparison))
    return found


def fields_of(comparison: pb.Comparison) -> list[tuple[str, str]]:
    drop = round(100 * comparison.max_drop, 10)
    paired = count_of(comparison.pairs, "paired case")
    fields = {
        "Mean": f"{comparison.mean:.1%}, against {comparison.baseline_mean:.1%}, on {paired}",
        "Difference": f"{in_points(comparison)}: {_meaning(comparison)}",
        "Allowed drop": f"{figure(drop, drop)} points" if comparison.HasField("max_drop") else "",
        "Fell most": _fell_most(comparison),
        "Newly failing": naming.cases(comparison.newly_failing, comparison.newly_failing_count),
        "Newly passing": naming.cases(comparison.newly_passing, comparison.newly_passing_count),
        "Compared with": comparison.baseline_id,
    }
    return [(name, value) for name, value in fields.items() if value]


def _fell_most(comparison: pb.Comparison) -> naming.Naming:
    """Only where cases pass in part, since "newly failing" would otherwise name the same ones."""
    fell = [case for case in comparison.changed if case.share < case.baseline_share][:5]
    named = [(f"{shorten(c.id, 200)} ({percent(c.baseline_share)} to {percent(c.share)})", c.id) for c in fell]
    return naming.Naming("case", named if any((c.baseline_share, c.share) != (1, 0) for c in fell) else [])


def changed_most(comparison: pb.Comparison) -> list[tuple[str, str, str]]:
    return [(shorten(case.id, 200), percent(case.baseline_share), percent(case.share)) for case in comparison.changed]


def _meaning(comparison: pb.Comparison) -> str:
    return "worse" if comparison.high < 0 else "better" if comparison.low > 0 else "within the noise"
