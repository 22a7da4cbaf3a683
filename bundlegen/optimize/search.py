"""Takes a project through its steps, and leaves its files as the user asked."""

import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from bundlegen.diagnostics.source import detect_encoding
from bundlegen.diagnostics.wording import counted
from bundlegen.edit.diff import shown_path, unified_diff
from bundlegen.migrate.choices import Action
from bundlegen.optimize.advice import build_changes, offers
from bundlegen.optimize.build import Build, BuildFailed, Enclave
from bundlegen.optimize.journal import Journal
from bundlegen.optimize.proposals import (
    MarkProposals,
    Proposal,
    allowed_marks,
    from_hints,
    is_cache,
    subject_of,
)
from bundlegen.optimize.results import LeftAlone, Result
from bundlegen.optimize.trials import OutOfTime, Trials, Workload
from bundlegen.suggest.api import analyse, commands_from_database
from bundlegen.suggest.results import Analysis, SuggestError

_LAST_BUILD_SECONDS = 3600
_BUILD_AGAIN = "the built program may still hold a trial change, so build it again"
_LEAST_SHARE_SHOWN = 0.02  # of the crossings, for a hint that was left alone
_MOST_HINTS_SHOWN = 8


def optimize(
    edl_files: Sequence[str],
    build_command: str,
    workload: Workload,
    allowed: Sequence[str] = (),
    write: bool = False,
    say: Callable[[str], None] = lambda _: None,
) -> Result:
    """Works in the current folder. Raises OptimizeError, Problem, TraceError or OSError."""
    with closing(Journal(Path.cwd())) as journal, tempfile.TemporaryDirectory() as scratch:
        for path in journal.restore():
            say(f"restored {shown_path(path)}, which an earlier run had left changed")
        build = Build(build_command, list(map(os.path.realpath, edl_files)), Path(scratch))
        trials = Trials(workload, build, journal, Path(scratch), say)
        try:
            trials.build()
            marks = allowed_marks(build.enclaves, allowed)
            trials.start()
            result = _Search(build, trials, marks, say).result()
            result.diff = b"".join(_diffs(journal.originals(), trials.kept))
            if write and result.diff:
                if not trials.is_built:
                    say("building with the steps that were kept")
                    build.run(_LAST_BUILD_SECONDS)
                journal.forget()
                result.is_written = True
        except BaseException:
            with _uninterrupted():
                journal.restore()
            if trials.has_built_a_trial:
                say(f"your files are as they were, but {_BUILD_AGAIN}")
            raise
        with _uninterrupted():
            journal.restore()
        if trials.has_built_a_trial and not result.is_written:
            say("building the project as it was")
            try:
                build.run(_LAST_BUILD_SECONDS, with_bundlegen=False)
            except BuildFailed as failure:
                result.notes.append(f"{_BUILD_AGAIN}. In the last try, {failure}")
    return result


@contextmanager
def _uninterrupted() -> Iterator[None]:
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _diffs(originals: dict[str, bytes], kept: dict[str, bytes]) -> Iterator[bytes]:
    for path, content in kept.items():
        yield unified_diff(path, originals[path], content, detect_encoding(originals[path]))


class _Search:
    def __init__(
        self, build: Build, trials: Trials, allowed: dict[str, Action], say: Callable[[str], None]
    ) -> None:
        self._build, self._trials, self._allowed, self._say = build, trials, allowed, say
        self._result = Result(trials.measurement, trials.measurement)
        self._analyses: dict[str, Analysis | None] = {}  # the latest, by EDL file
        self._analysed_at: dict[str, str] = {}  # the trace of the files that it read

    def result(self) -> Result:
        result, trials, enclaves = self._result, self._trials, self._build.enclaves
        try:
            for enclave in enclaves:
                # Workers go first, since a bundle is direct if any function that it calls is.
                self._analysis(enclave)
                proposals = self._marks(enclave)
                result.left_alone += (LeftAlone(f"`{n}`", why) for n, why in proposals.tied())
                self._attempt(enclave, proposals.workers())
                self._remove_crossings(enclave)
                self._attempt(enclave, self._marks(enclave).direct())
        except OutOfTime as failure:
            result.notes.append(f"further steps were not tried: {failure}")
        result.after = trials.measurement
        result.notes += trials.baseline.caveats()
        for path in (shown_path(enclave.edl) for enclave in enclaves):
            if os.path.isabs(path):
                result.notes.append(
                    f"{path} is outside the working directory, so sources may have been missed, "
                    "and `patch` refuses its path. Run the command in the project's top folder."
                )
        result.left_alone += trials.left_alone
        result.offers = offers(enclaves, trials.trace, self._allowed)
        result.build_changes = build_changes(enclaves) if trials.kept else []
        return result

    def _remove_crossings(self, enclave: Enclave) -> None:
        """In the order of the crossings that each step promises to save."""
        steps: list[tuple[int, Callable[[], Proposal | None]]] = []
        if analysis := self._analysis(enclave):
            self._note_refusals(analysis)
            for caches in (False, True):
                hints = [h for h in analysis.hints if h.fixable and is_cache(h) == caches]
                saved = sum(hint.measured or 0 for hint in hints)
                steps += [(saved, partial(self._from_hints, enclave, caches))] if hints else []
        calls = {o.function: o.crossings for o in offers([enclave], self._trials.trace, {})}
        for action in (Action.DEFER, Action.MEMOIZE):
            names = [name for name in self._allowed if self._allowed[name] is action]
            saved = sum(calls.get(name, 0) for name in names)
            steps += [(saved, partial(self._from_word, enclave, action))] if names else []
        steps.append((0, lambda: self._marks(enclave).spin()))
        for _, propose in sorted(steps, key=lambda step: -step[0]):
            self._attempt(enclave, propose())

    def _attempt(self, enclave: Enclave, proposal: Proposal | None) -> None:
        if proposal and proposal.parts:
            self._say(f"trying: {proposal.title(proposal.parts)}")
            step = self._trials.attempt(enclave, proposal)
            self._say(f"  dropped: {step.why_dropped}" if step.why_dropped else "  kept")
            self._result.steps.append(step)

    def _from_hints(self, enclave: Enclave, caches: bool) -> Proposal | None:
        analysis = self._analysis(enclave)
        return from_hints(analysis, caches) if analysis else None

    def _from_word(self, enclave: Enclave, action: Action) -> Proposal:
        return self._marks(enclave).allowed(self._allowed, action)

    def _marks(self, enclave: Enclave) -> MarkProposals:
        """No step changes what ties a function to its thread, so any analysis serves."""
        self._trials.seconds_left()
        return MarkProposals(enclave, self._trials.trace, self._analyses.get(enclave.edl))

    def _analysis(self, enclave: Enclave) -> Analysis | None:
        edl, trace = enclave.edl, self._trials.trace
        if self._analysed_at.get(edl) != trace:
            self._trials.seconds_left()
            self._say(f"reading the sources for {shown_path(edl)}")
            self._analysed_at[edl], self._analyses[edl] = trace, None
            try:
                self._analyses[edl] = analyse(
                    edl,
                    commands_from_database(str(self._build.database)),
                    enclave.options,
                    progress=self._say,
                    trace=trace,
                    use_prefix=enclave.use_prefix,
                    compile_fixes=True,
                )
            except SuggestError as failure:
                self._result.notes.append(f"only marks were tried for {shown_path(edl)}: {failure}")
        return self._analyses[edl]

    def _note_refusals(self, analysis: Analysis) -> None:
        least = _LEAST_SHARE_SHOWN * self._trials.measurement.crossings
        refused = [h for h in analysis.hints if h.reason and (h.measured or 0) >= least]
        for hint in refused[:_MOST_HINTS_SHOWN]:
            place = f"{subject_of(hint)} of {shown_path(hint.span.file)}"
            subject = f"{place}, which could save up to {hint.measured:,} crossings"
            self._result.left_alone.append(LeftAlone(subject, str(hint.reason)))
        if more := len(refused[_MOST_HINTS_SHOWN:]):
            why = "`bundlegen suggest --trace` shows each with its reason"
            self._result.left_alone.append(LeftAlone(counted(more, "lesser hint"), why))
        for failure in analysis.failures:
            reason = failure.message.splitlines()[0]
            self._result.notes.append(f"{shown_path(failure.file)} was not analysed: {reason}")
