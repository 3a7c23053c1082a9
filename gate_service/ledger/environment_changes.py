"""What one record changes in an environment: its trial, its current release and its rollback targets."""

from collections.abc import Callable
from datetime import UTC

from gate_service.ledger.entry import Entry
from gate_service.ledger.state import State, approval_key, need_key, rejection_key
from gate_service.model.identity import digest_key, identity, key_of
from gate_service.model.stages import Route, Stage
from releasegate import v1 as pb


class EnvironmentChanges:
    def __init__(self, state: State, entry: Entry, look_up: Callable[[str], Entry]) -> None:
        self._state = state
        self._here = state.environment(entry.environment)
        self._entry = entry
        self._look_up = look_up
        self._body = entry.body
        self._id = entry.body.id
        self._identity = identity(entry.body.candidate)

    def save_trial(self) -> None:
        trial = self._entry.stamped(self._body.trial)
        trial.environment = self._here.name
        self._state.trials[trial.id] = trial
        if trial.state == Stage.STOPPED and not trial.ending:
            with self._state.releases.editing(trial.id) as release:
                if not release.HasField("stopped"):
                    release.stopped.CopyFrom(self._act())

    def trial_start(self) -> None:
        self._close_trial(self._body.closed_trial_id, Stage.ABANDONED)
        release = self._begin_release(Route.TRIAL, self._entry.request.decision_id)
        release.started.CopyFrom(self._act())
        self._state.releases[release.id] = release
        digest = key_of(digest_key(release.candidate.digest))
        self._here.trials_by_digest[f"{digest}/{self._entry.record.seq:020}"] = pb.Pointer(to=self._id)
        self._state.policy_folders[release.id] = pb.Pointer(to=self._body.basis.policy_folder)
        with self._state.environments.editing(self._here.name) as latest:
            latest.trial_id = self._id

    def promotion(self) -> None:
        release = self._state.releases[self._body.trial.id]
        self._attach_evidence(release, self._body.basis.evidence_id)
        self._make_current(release, target=True)

    def direct_release(self) -> None:
        self._make_current(self._begin_release(Route.DIRECT, self._entry.request.decision_id), target=True)

    def approval(self) -> None:
        opinion = self._body.opinion
        self._list_environment()
        self._here.approvals[approval_key(opinion)] = opinion
        for rejection in self._here.rejections_of(opinion.candidate):
            if rejection.person == opinion.person:
                del self._here.rejections[rejection_key(rejection)]
        release = self._state.releases[opinion.subject_id]
        if release.route == Route.OVERRIDE and opinion.counts and not release.HasField("review"):
            release.review.CopyFrom(self._act())
            self._state.releases[release.id] = release
            del self._here.unreviewed[release.id]

    def rejection(self) -> None:
        self._list_environment()
        self._here.rejections[rejection_key(self._body.opinion)] = self._body.opinion

    def revision(self) -> None:
        revision, here, this = self._body.revision, self._here, pb.Pointer(to=self._id)
        here.revisions[key_of(revision.checksum)] = here.last_revision[here.name] = revision
        if revision.rollout_of:
            here.revisions_by_rollout[revision.rollout_of] = this
        if revision.same_image:
            here.revisions_by_note[key_of(revision.same_image)] = this

    def approval_needed(self) -> None:
        self._here.announced[need_key(self._entry.request)] = pb.Pointer(to=self._id)

    def adoption(self) -> None:
        self._make_current(self._begin_release(Route.ADOPTION), target=True)

    def override(self) -> None:
        self._close_trial(self._body.closed_trial_id, Stage.OVERRIDDEN)
        stopped_by = {reason.code: 1 for reason in self._state.trials[self._body.closed_trial_id].reasons}
        decision = self._look_up(self._entry.request.decision_id)
        release = self._begin_release(Route.OVERRIDE, decision.body.id)
        release.overridden_codes.extend(decision.codes | self._entry.codes | stopped_by)
        release.needs_review = self._body.basis.history.step.approvals_needed > 0
        if release.needs_review:
            self._here.unreviewed[self._id] = pb.Pointer(to=self._id)
        self._here.overrides[f"{self._entry.record.seq:020}"] = pb.Pointer(to=self._id)
        self._make_current(release, target=False)
        with self._state.environments.editing(self._here.name) as latest:
            latest.override_id = self._id
        with self._state.marks.editing(decision.body.id) as marks:
            marks.overridden_by = self._id

    def rollback(self) -> None:
        state, left = self._state, self._body.rollback.release_id
        if state.releases[left].HasField("rolled_back"):
            return  # It only named more cases.
        self._drop_target()
        latest = self._here.latest
        # If this candidate is also the current release or the latest trial here, that is left too.
        for release_id in sorted({left, latest.release_id, latest.trial_id}):
            release = state.releases[release_id]
            if identity(release.candidate) == self._identity and not release.HasField("rolled_back"):
                release.rolled_back.CopyFrom(self._act())
                state.releases[release_id] = release
                self._close_trial(release_id, Stage.ROLLED_BACK)
                if release_id == latest.release_id:
                    self._change_current(target.id if (target := self._here.target()) else "")

    def _list_environment(self) -> None:
        """Gives it a row, so that status lists an environment in which nothing has run yet."""
        self._state.environments[self._here.name] = self._here.latest

    def _change_current(self, release_id: str) -> None:
        """Keeps count of how long each release has been current, which is its soak time."""
        now = self._entry.time
        if left := self._here.current():
            left.earlier_seconds += (now - left.current_since.ToDatetime(UTC)).total_seconds()
            left.ClearField("current_since")
            self._state.releases[left.id] = left
        if release_id:
            with self._state.releases.editing(release_id) as release:
                release.current_since.FromDatetime(now)
        with self._state.environments.editing(self._here.name) as latest:
            latest.release_id = release_id

    def _act(self) -> pb.Act:
        reason = getattr(self._entry.request, "reason", "")
        return pb.Act(record_id=self._id, caller=self._entry.record.caller, time=self._entry.time, reason=reason)

    def _begin_release(self, route: Route, decision_id: str = "") -> pb.Release:
        body, here, this = self._body, self._here, pb.Pointer(to=self._id)
        here.by_candidate[self._identity] = here.by_digest[digest_key(body.candidate.digest)] = this
        release = pb.Release(
            id=self._id, service=body.service, environment=here.name, candidate=body.candidate, route=route
        )
        if decision_id:
            here.by_decision[decision_id] = this
            self._attach_evidence(release, decision_id)
        return release

    def _attach_evidence(self, release: pb.Release, decision_id: str) -> None:
        evidence = self._look_up(decision_id)
        # An override of format 1 did not run the rules again.
        judged = self._body.decision if self._body.HasField("decision") else evidence.body.decision
        release.decision_id = decision_id
        release.policy.CopyFrom(judged.policy)
        release.ClearField("sources")
        release.sources.extend(evidence.request.sources)
        history = self._body.basis.history
        release.suites[:] = evidence.body.decision.suites
        release.earlier_holds = history.earlier_holds + history.replaced_failures
        counted = set(history.step.approvers).difference(history.step.involved, history.step.rejecters)
        release.approvers[:] = sorted(counted.union(release.approvers))
        for warning in judged.warnings:
            if warning.HasField("waiver") and warning.waiver not in release.waivers:
                release.waivers.append(warning.waiver)

    def _make_current(self, release: pb.Release, *, target: bool) -> None:
        release.promoted.CopyFrom(self._act())
        self._state.releases[release.id] = release
        self._change_current(release.id)
        self._here.by_digest[digest_key(release.candidate.digest)] = pb.Pointer(to=release.id)
        if target:
            self._drop_target()
            key = f"{self._entry.record.seq:020}"
            self._here.targets[key], self._here.target_keys[self._identity] = release, pb.Pointer(to=key)

    def _drop_target(self) -> None:
        del self._here.targets[self._here.target_keys[self._identity].to]

    def _close_trial(self, trial_id: str, ending: Stage) -> None:
        if trial := self._state.trials.find(trial_id):
            close(trial, ending)
            trial.receipt.CopyFrom(self._entry.receipt)
            self._state.trials[trial_id] = trial


def close(trial: pb.Trial, ending: Stage) -> None:
    """Ends a trial without promoting it. What stopped it stays its reason, and what it waited for does not."""
    if trial.state != Stage.STOPPED:
        trial.ClearField("reasons")
    trial.state, trial.ending = Stage.STOPPED, ending
