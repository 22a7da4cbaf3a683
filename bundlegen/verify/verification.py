"""Chooses the runs that test a program's marks, and draws the verdict from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bundlegen.verify import NoVerdict
from bundlegen.verify.marks import Log, Setting, Use, observe_with
from bundlegen.verify.narrowing import narrow, separating_subsets
from bundlegen.verify.outcome import Baseline, Difference, Outcome, ending, last_words
from bundlegen.verify.running import Command

FIRST_TIMEOUT = 300.0
# Forced workers are slow where they share one CPU with their callers.
LEAST_TIMEOUT, TIMEOUT_FACTOR = 10.0, 100
_IDLE_RUNS = 3
_SIGHTINGS = 3  # of a difference, before it counts
_MOST_REPEATS = 8


@dataclass(frozen=True)
class Fault:
    uses: tuple[Use, ...]  # several if it takes them together
    difference: Difference | None  # None for a stale entry, which the runtime sees itself
    is_mixed: bool = False


@dataclass(frozen=True)
class Verdict:
    faults: list[Fault]
    # A difference that came too rarely to blame on anything. The search ended there.
    unconfirmed: Difference | None
    log: Log
    baseline: Baseline
    runs: int


def verify(
    command: Command,
    check: Command | None = None,
    timeout: float | None = None,
    progress: Callable[[int, Setting], None] = lambda number, setting: None,
) -> Verdict:
    """Raises NoVerdict if the program has no marks, or no repeatable outcome without them."""
    return _Search(command, check, timeout, progress).verdict()


class _Search:
    def __init__(
        self,
        command: Command,
        check: Command | None,
        timeout: float | None,
        progress: Callable[[int, Setting], None],
    ) -> None:
        self._command, self._check, self._progress = command, check, progress
        self._timeout = timeout or FIRST_TIMEOUT
        self._log = Log()
        self._runs = 0
        self._outcomes: dict[Setting, Outcome] = {}
        self._faults: list[Fault] = []
        self._has_delayed = False

        first = self._run(Setting())
        if first.run.status is not None and not self._log.functions:
            raise NoVerdict(
                f"the program used no enclave with marks, and gave {ending(first.run)}. "
                "Mark its EDL file, and build it with this version of bundlegen."
                + last_words(first.run)
            )
        self._baseline = Baseline(first)
        if timeout is None:
            seconds = first.run.wall_seconds + (first.check.wall_seconds if first.check else 0)
            self._timeout = LEAST_TIMEOUT + TIMEOUT_FACTOR * seconds
        for _ in range(_IDLE_RUNS - 1):
            self._baseline.add(self._run(Setting()))

    def verdict(self) -> Verdict:
        unconfirmed = None
        # Each fault changes what is left to test, so the plan starts again. Runs are remembered.
        while setting := next(filter(self._needs_attention, self._plan()), None):
            if stale := [u for u in setting.uses if u.of == "hit" and u.name in self._log.stale]:
                self._faults += [Fault((use,), None) for use in stale]
            elif unconfirmed := self._blame(setting):
                break
        return Verdict(self._faults, unconfirmed, self._log, self._baseline, self._runs)

    def _plan(self) -> Iterator[Setting]:
        """The runs that must all keep the outcome, for the uses that are not at fault."""
        log = self._log
        at_fault = {use for fault in self._faults for use in fault.uses}
        rest = [use for each in log.functions.values() for use in each.uses if use not in at_fault]
        reached = [use for use in rest if use.name in log.reached]

        hits = tuple(use for use in reached if use.of == "hit")
        yield Setting(hits, repeats_hits=True)
        yield Setting(hits)
        yield Setting(tuple(use for use in reached if use.of in ("defer", "lazy")))
        # The ocalls of an ecall on a worker go back to its caller, so each kind is forced alone.
        for kind in ("ecall", "ocall"):
            uses = [u for u in reached if u.of == "worker" and log.functions[u.name].kind == kind]
            yield Setting(tuple(uses))
            # State of a thread can look right as long as all calls run on the same worker.
            yield Setting(tuple(uses), is_mixed=True)
            yield from (Setting(tuple(subset)) for subset in separating_subsets(uses))
        yield Setting(tuple(rest))

    def _needs_attention(self, setting: Setting) -> bool:
        if not setting.uses:
            return False
        differs = self._difference(setting) is not None
        return differs or any(Use(name, "hit") in setting.uses for name in self._log.stale)

    def _blame(self, setting: Setting) -> Difference | None:
        """Records a fault, or learns that the difference is noise. Gives it if it does neither."""
        self._learn_timing(setting)
        if not self._difference(setting):
            return None

        def fails(uses: Sequence[Use]) -> bool:
            return self._difference(replace(setting, uses=tuple(uses))) is not None

        culprit = replace(setting, uses=tuple(narrow(setting.uses, fails)))
        self._learn_timing(culprit)
        differences = self._repeat(culprit)
        if len(differences) < _SIGHTINGS:
            return differences[0] if differences else None

        # A fault that comes and goes can make a harmless mark look like a part of it.
        def ever_fails(uses: Sequence[Use]) -> bool:
            outcomes = (self._run(replace(setting, uses=tuple(uses))) for _ in range(_MOST_REPEATS))
            return any(map(self._baseline.difference, outcomes))

        uses = tuple(narrow(culprit.uses, ever_fails))
        self._faults.append(Fault(uses, differences[0], setting.is_mixed))
        return None

    def _learn_timing(self, setting: Setting) -> None:
        """Output that changes when the calls merely take longer is noise."""
        difference = self._difference(setting)
        if self._has_delayed or not difference or difference.part in ("hang", "crash"):
            return
        self._has_delayed = True
        uses = tuple(Use(name, "worker") for name in self._log.functions)
        outcome = self._run(Setting(uses, is_delayed=True))
        if outcome.run.status is not None:
            self._baseline.add(outcome)

    def _repeat(self, setting: Setting) -> list[Difference]:
        """Alternates the setting with idle runs, which would show a program that changes anyway."""
        outcomes = [self._outcomes[setting]]
        while True:
            differences = list(filter(None, map(self._baseline.difference, outcomes)))
            is_steady = len(differences) == len(outcomes)
            is_order = {each.part for each in differences} == {"order"}
            if is_order and (not is_steady or len(set(differences)) > 1):  # threads race to print
                self._baseline.ignores_order = True
                return []
            enough = _SIGHTINGS if is_steady else _MOST_REPEATS
            if not differences or len(outcomes) >= enough:
                return differences
            outcomes.append(self._run(setting))
            self._baseline.add(self._run(Setting()))

    def _difference(self, setting: Setting) -> Difference | None:
        if setting not in self._outcomes:
            self._outcomes[setting] = self._run(setting)
        return self._baseline.difference(self._outcomes[setting])

    def _run(self, setting: Setting) -> Outcome:
        self._runs += 1
        self._progress(self._runs, setting)
        return observe_with(setting, self._command, self._check, self._timeout, self._log)
