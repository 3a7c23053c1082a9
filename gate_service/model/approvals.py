"""Whose approval counts."""

from releasegate import v1 as pb


def counted_approvers(step: pb.StepFacts) -> list[str]:
    """Nobody vouches for their own work, and a rejection takes back its author's approval."""
    return sorted(set(step.approvers).difference(step.involved, step.rejecters))
