"""Looking at every service unasked, since time alone can stop a trial, or leave a step lacking only approvals."""

import time
from collections.abc import Callable

from gate_service.access.callers import GATE_ITSELF
from gate_service.calls.gate import Call, Gate
from gate_service.ledger.state import need_key
from gate_service.model.stages import TRIAL_STATES
from gate_service.releases import lifecycle
from gate_service.releases.awaiting_approval import awaiting_approval, record_need
from gate_service.releases.environments import names_of_service
from gate_service.releases.trial_verdict import UnrecordedVerdict
from gate_service.releases.trials import record_verdict
from gate_service.server.metrics import ByService
from releasegate.errors import GateError

# With many services the sweeps come further apart, so that they take about a tenth of a core at most.
_REST_PER_CPU_SECOND = 10


class Sweeper:
    def __init__(self, gate: Gate, announces_approvals: Callable[[str], bool]) -> None:
        self._gate = gate
        self._announces_approvals = announces_approvals
        self._rest_until = 0.0
        # As the last sweep found them: by service and environment, and trials by their state too.
        self.trials: ByService = {}
        self.approvals: ByService = {}

    def sweep(self) -> None:
        """One service's fault is raised only after the others have had their turn."""
        if time.monotonic() < self._rest_until:
            return
        started = time.thread_time()
        with self._gate.ledger.reading() as store:
            services = store.services()
        trials: dict[tuple[str, ...], int] = {}
        approvals: dict[tuple[str, ...], int] = {}
        faults = []
        for service in services:
            try:
                for environment, (state, awaiting) in self._look_at(service).items():
                    trials |= {(service, environment, each): int(each == state) for each in TRIAL_STATES}
                    approvals[service, environment] = awaiting
            except GateError as error:
                faults.append(error)
        self.trials, self.approvals = trials, approvals
        self._rest_until = time.monotonic() + _REST_PER_CPU_SECOND * (time.thread_time() - started)
        if faults:
            raise faults[0]

    def _look_at(self, service: str) -> dict[str, tuple[str, int]]:
        """By environment: the state of its trial, and how many of its steps await approval."""
        gate = self._gate
        while True:
            found, news = {}, []
            try:
                with gate.ledger.reading() as store:
                    call = Call(gate, GATE_ITSELF, store.not_before_last_record(gate.clock()), gate.catalog, service)
                    for here in map(store.state(service).environment, names_of_service(call, store)):
                        trial = lifecycle.open_trial(call, store, here)
                        needs = awaiting_approval(call, store, here.name)
                        found[here.name] = trial.state if trial else "", len(needs)
                        news += [(here.name, need) for need in needs if not here.announced.find(need_key(need))]
                if self._announces_approvals(service):
                    for environment, need in news:
                        record_need(call, environment, need)
            except UnrecordedVerdict as verdict:
                record_verdict(call, verdict.trial_id)
            else:
                return found
