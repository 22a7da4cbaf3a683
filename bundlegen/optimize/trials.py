"""Tries one proposal: writes it, builds, compares the outcome, measures and verifies."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from bundlegen.diagnostics import Problem
from bundlegen.edit.changes import Change
from bundlegen.edl.marking import Unmarkable
from bundlegen.optimize import OptimizeError
from bundlegen.optimize.build import Build, BuildFailed, Enclave
from bundlegen.optimize.journal import Journal
from bundlegen.optimize.measuring import (
    Measurement,
    is_slower_with_fewer_crossings,
    measurement_of,
    timed_again,
    why_no_win,
)
from bundlegen.optimize.proposals import Proposal, loaded_edl, made_direct, on_workers
from bundlegen.optimize.results import LeftAlone, Step
from bundlegen.optimize.tracing import TraceFailed, trace_run
from bundlegen.profile.declarations import declarations_of
from bundlegen.verify import NoVerdict
from bundlegen.verify.narrowing import narrow
from bundlegen.verify.outcome import Baseline, Outcome, ending, observe
from bundlegen.verify.running import Command
from bundlegen.verify.verification import verify

FEWEST_RUNS, MOST_RUNS = 3, 9
_SECONDS_OF_RUNS = 10  # after which a measurement needs no further run
_MOST_CULPRITS = 3


class OutOfTime(OptimizeError):
    pass


@dataclass(frozen=True)
class Workload:
    run: str
    check: str | None
    budget: float  # in seconds, for all of the work


class _Judged(NamedTuple):
    measurement: Measurement | None
    why_dropped: str | None
    is_wrong: bool = False  # and not merely no gain


class Trials:
    """Between trials the files are those of the steps that were kept."""

    def __init__(
        self,
        workload: Workload,
        build: Build,
        journal: Journal,
        scratch: Path,
        say: Callable[[str], None],
    ) -> None:
        self._workload, self._build, self._journal, self._say = workload, build, journal, say
        self._traces = (str(scratch / f"run-{number}.db") for number in count())
        self._deadline = time.monotonic() + workload.budget
        self._command = Command(workload.run)
        self._check = Command(workload.check) if workload.check else None
        self.kept: dict[str, bytes] = {}
        self.left_alone: list[LeftAlone] = []
        self.is_built = True  # from the files as they are
        self.has_built_a_trial = False

    def build(self) -> None:
        """Builds the program as it is. Raises OptimizeError."""
        self._say("building the project as it is")
        self._build.learn(self.seconds_left())
        self._journal.keep_generated(self._build.generated)

    def start(self) -> None:
        """Measures the program as it is. Raises OptimizeError."""
        self._say("running it")
        try:
            first = observe(self._command, self._check, self.seconds_left())
            if first.run.status is None:
                raise OptimizeError(f"an unchanged run gave {ending(first.run)}; see --budget")
            self.baseline = Baseline(first)
            seconds = first.run.wall_seconds + (first.check.wall_seconds if first.check else 0)
            self._timeout = 10 + 20 * seconds
            share = _SECONDS_OF_RUNS / first.run.wall_seconds
            self._runs = max(FEWEST_RUNS, min(MOST_RUNS, int(share)))
            for _ in range(self._runs):
                self.baseline.add(self._observe())
        except NoVerdict as failure:
            raise OptimizeError(str(failure)) from None
        self.measurement, self.trace = self._measured(self.baseline.outcomes[1:])
        self._first = self.measurement
        if not self.measurement.crossings:
            status = first.run.status
            raise OptimizeError(f"the run made no enclave call, and gave exit status {status}")

    def seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise OutOfTime(f"the budget of {self._workload.budget:g} s is used up; see --budget")
        return left

    def attempt(self, enclave: Enclave, proposal: Proposal) -> Step:
        """Raises OutOfTime."""
        parts = list(proposal.parts)
        try:
            judged = self._judge(enclave, proposal, parts)
            for _ in range(_MOST_CULPRITS):
                if not judged.is_wrong or len(parts) < 2:
                    break
                self._say("  finding the part at fault")
                culprits = narrow(parts, lambda some: bool(self._fault(proposal, some)))
                if len(culprits) == len(parts):
                    break
                self.left_alone += (LeftAlone(part, str(judged.why_dropped)) for part in culprits)
                parts = [part for part in parts if part not in culprits]
                judged = self._judge(enclave, proposal, parts)
            if judged.measurement and self._is_excused_by_drift(judged.measurement):
                judged = self._judge(enclave, proposal, parts)
            before = self.measurement
            if judged.measurement and not judged.why_dropped:
                self.kept = {path: Path(path).read_bytes() for path in self._journal.originals()}
                self.measurement, self.trace = judged.measurement, self._last_trace
        finally:
            self._write_kept()
        return Step(enclave.edl, proposal.kind, proposal.title(parts), before, *judged[:2])

    def _is_excused_by_drift(self, after: Measurement) -> bool:
        """Whether a step that seemed slower is not, once the program without it is timed again."""
        if not is_slower_with_fewer_crossings(self.measurement, after):
            return False
        if not why_no_win(self._first, self.measurement, after):
            return False
        self._say("  it seems slower; timing the program without it again")
        self._write_kept()
        if self._build_fault():
            return False
        runs = [self._observe().run for _ in range(self._runs)]
        self.measurement = timed_again(self.measurement, runs)
        self._first = replace(self._first, noise=max(self._first.noise, self.measurement.noise))
        return not why_no_win(self._first, self.measurement, after)

    def _judge(self, enclave: Enclave, proposal: Proposal, parts: Sequence[str]) -> _Judged:
        """A change that fails only through its workers is tried again without them."""
        self._write_kept()
        earlier = on_workers(enclave)
        try:
            self._write(proposal.changes(parts))
            while True:
                new = on_workers(enclave) - earlier
                judged, at_fault = self._judge_files(enclave, proposal.kind == "direct")
                is_for_workers = proposal.kind == "workers"
                direct = at_fault & new or (set() if is_for_workers else new)
                if not judged.why_dropped or not direct or (is_for_workers and direct == new):
                    return judged
                self._say(f"  {judged.why_dropped}; trying again with fewer workers")
                if at_fault & new:
                    self.left_alone += (
                        LeftAlone(f"`{name}`", "the outcome changes when it runs on a worker")
                        for name in sorted(direct)
                    )
                self._write(made_direct(enclave, direct))
        except (Problem, Unmarkable) as failure:
            return _Judged(None, f"it cannot be written: {failure}", is_wrong=True)

    def _judge_files(self, enclave: Enclave, copies_faster: bool) -> tuple[_Judged, set[str]]:
        """Also gives the functions that must not run on a worker."""
        if fault := self._build_fault():
            return _Judged(None, fault, is_wrong=True), set()
        outcomes: list[Outcome] = []
        for _ in range(self._runs):
            outcomes.append(self._observe())
            if difference := self.baseline.difference(outcomes[-1]):
                why = self._verified(enclave)[1] if on_workers(enclave) else set()
                return _Judged(None, f"the outcome changed: {difference}", is_wrong=True), why
        try:
            measurement, self._last_trace = self._measured(outcomes)
        except TraceFailed as failure:
            return _Judged(None, str(failure).splitlines()[0]), set()
        if why_not := why_no_win(self._first, self.measurement, measurement, copies_faster):
            return _Judged(measurement, why_not), set()
        doubt, at_fault = self._verified(enclave)
        return _Judged(measurement, doubt), at_fault

    def _verified(self, enclave: Enclave) -> tuple[str | None, set[str]]:
        interface = loaded_edl(enclave)[1]
        if not any(function.marked for function in interface.functions):
            return None, set()
        self._say("  verifying")
        try:
            verdict = verify(self._command, self._check, progress=lambda *_: self._tick())
        except NoVerdict as failure:
            return f"it could not be verified: {str(failure).splitlines()[0]}", set()
        uses = [use for fault in verdict.faults for use in fault.uses]
        bundles = {bundle.name: bundle.callees for bundle in interface.bundles}
        names = {name for u in uses if u.of == "worker" for name in bundles.get(u.name, [u.name])}
        if uses:
            return f"`bundlegen verify` finds a fault with `{uses[0].name}`", names
        unconfirmed = verdict.unconfirmed
        return (unconfirmed and f"one verifying run gave {unconfirmed}") or None, set()

    def _fault(self, proposal: Proposal, parts: Sequence[str]) -> str | None:
        self._write_kept()
        try:
            self._write(proposal.changes(parts))
        except (Problem, Unmarkable) as failure:
            return str(failure)
        if fault := self._build_fault():
            return fault
        difference = self.baseline.difference(self._observe())
        return str(difference) if difference else None

    def _build_fault(self) -> str | None:
        self.has_built_a_trial = True
        try:
            self._build.run(self.seconds_left())
        except BuildFailed as failure:
            self._tick()
            first, *lines = str(failure).splitlines()
            return next((f"{first}: {line}" for line in lines if "error" in line), first)
        finally:
            self._journal.save()  # which a build that cleans up may have removed
        self.is_built = True
        return None

    def _tick(self) -> None:
        self.seconds_left()

    def _observe(self) -> Outcome:
        self._tick()
        return observe(self._command, self._check, self._timeout)

    def _measured(self, outcomes: Sequence[Outcome]) -> tuple[Measurement, str]:
        self._tick()
        trace = next(self._traces)
        statuses = {outcome.run.status for outcome in outcomes}
        status = statuses.pop() if len(statuses) == 1 else None
        interfaces = [declarations_of(loaded_edl(each)[1]) for each in self._build.enclaves]
        trace_run(self._workload.run, interfaces, trace, 300 + 10 * self._timeout, status)
        return measurement_of([outcome.run for outcome in outcomes], trace), trace

    def _write(self, changes: Sequence[Change]) -> None:
        self.is_built = False
        self._journal.write({str(Path(c.path).resolve()): c.content for c in changes})

    def _write_kept(self) -> None:
        wanted = self._journal.originals() | self.kept
        changed = {path: text for path, text in wanted.items() if Path(path).read_bytes() != text}
        if changed:
            self.is_built = False
            self._journal.write(changed)
