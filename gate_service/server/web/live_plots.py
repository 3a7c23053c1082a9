"""Live work, drawn over time: a trial's rates beside its control's, and a release's since it became current."""

from collections.abc import Iterable, Sequence

from gate_service.ledger.kind import Kind
from gate_service.output import wording
from gate_service.output.figures import percent
from gate_service.reports import plots
from gate_service.server.web import timeline
from gate_service.server.web.visit import Visit
from releasegate import v1 as pb

_RECORDS_DRAWN = 1000


def of_trial(visit: Visit, trial: pb.Trial) -> list[plots.Series]:
    filters = {"service": trial.service, "digest": trial.candidate.digest, "trial_id": trial.id}
    events = timeline.latest(visit, **filters, page_size=_RECORDS_DRAWN).events[::-1]
    control = _points((event, event.control) for event in events if event.control.total)
    return _series(((event, rate) for event in events for rate in event.rates), control)


def of_release(visit: Visit, here: pb.EnvironmentStatus) -> list[plots.Series]:
    if not here.watch.counts.observations:
        return []
    release = here.release
    filters = {"service": release.service, "digest": release.candidate.digest, "since": release.current_since}
    events = timeline.latest(visit, **filters, kind=Kind.OBSERVATION, page_size=_RECORDS_DRAWN).events[::-1]
    return _series((event, rate) for event in events if event.environment == here.name for rate in event.watched)


def _series(rates: Iterable[tuple[pb.Event, pb.TrialRate]], control: Sequence[plots.Point] = ()) -> list[plots.Series]:
    by_name: dict[str, list[tuple[pb.Event, pb.TrialRate]]] = {}
    for event, rate in rates:
        if rate.total:
            by_name.setdefault(rate.name, []).append((event, rate))
    drawn = (
        plots.series(name.capitalize(), _points(found), percent, most=1, beside=control if name == "failures" else ())
        for name, found in by_name.items()
    )
    return list(filter(None, drawn))


def _points(rates: Iterable[tuple[pb.Event, pb.TrialRate]]) -> list[plots.Point]:
    points = []
    for event, rate in rates:
        share, limit = rate.count / rate.total, rate.limit if rate.name != "control" and rate.limit < 1 else None
        is_bad = bool(event.alarms and rate.count) if event.watched else limit is not None and share > limit
        points.append(plots.Point(event.time.ToNanoseconds(), share, wording.when(event.time), is_bad, limit))
    return points
