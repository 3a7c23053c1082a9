"""gate plan, gate status and gate rollback."""

import click

from gate_service.cli import options
from gate_service.cli.printing import show, warn_of_unknown
from gate_service.cli.session import Session, in_session
from gate_service.reports import history_text


@click.command()
@click.argument("service")
@options.output_format()
@in_session(options.POLICY, options.ENGINE, creates_ledger=True)
def plan(session: Session, service: str, form: str) -> None:
    """Show the cases, limits and corrections that a run must cover."""
    show(form, session.get_plan(service=service, policy=session.policy_choice()[0]), history_text.plan)


@click.command()
@click.argument("service")
@options.output_format()
@in_session(options.ENGINE)
def status(session: Session, service: str, form: str) -> None:
    """Show what is running, what to go back to, and what needs a person."""
    state = session.get_status(service=service)
    if not state.timeline:
        warn_of_unknown("service", service, session.list_services().services)
    show(form, state, history_text.status)


@click.command()
@click.argument("service")
@click.option("--from", "leaving", required=True, metavar="DIGEST", help="The digest, or the trial's ID, to leave.")
@options.REASON
@click.option("--case", "cases", multiple=True, metavar="ID", help="Require this case of every later candidate.")
@options.REQUEST_ID
@options.output_format()
@in_session()
def rollback(
    session: Session, service: str, leaving: str, reason: str, cases: tuple[str, ...], request_id: str | None, form: str
) -> None:
    """Record that a release or a trial is left. It moves no traffic."""
    done = session.rollback(service=service, leaving=leaving, reason=reason, cases=cases, request_id=request_id)
    show(form, done, history_text.rollback)
