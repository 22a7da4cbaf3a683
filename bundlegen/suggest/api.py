"""The entry point for the command line, the migration and the language server."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from bundlegen.diagnostics import Problem, has_errors
from bundlegen.diagnostics.render import render_text
from bundlegen.diagnostics.source import detect_encoding, normalize
from bundlegen.model.compilable import check_compilable
from bundlegen.model.interface import Interface
from bundlegen.model.load import load
from bundlegen.model.options import Options
from bundlegen.plan.names import check_names
from bundlegen.suggest.caching import find_getters
from bundlegen.suggest.calls import Calls
from bundlegen.suggest.commands import Command, commands_from_database, commands_from_flags
from bundlegen.suggest.effects import Observer
from bundlegen.suggest.facts import has_prefix, read_units
from bundlegen.suggest.fixes import Edl, Finding, applied
from bundlegen.suggest.loops import find_loops
from bundlegen.suggest.merging import find_merges
from bundlegen.suggest.program import Program
from bundlegen.suggest.results import Analysis, Failure, Hint, SuggestError
from bundlegen.suggest.rewrite import Scope
from bundlegen.suggest.threads import thread_uses
from bundlegen.suggest.tree import Unit

__all__ = ["Command", "analyse", "commands_from_database", "commands_from_flags"]


def analyse(
    edl: str,
    commands: Sequence[Command],
    options: Options | None = None,
    *,
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    counts: Mapping[str, int] | None = None,
    use_prefix: bool = False,
    compile_fixes: bool = False,
) -> Analysis:
    """Raises SuggestError for a faulty EDL file or a missing clang.

    `counts` has the calls of a traced run by EDL name, to rank by. With `compile_fixes`, a fix is
    offered only if the sources still compile with it.
    """
    try:
        run = _Run(
            edl, commands, options or Options(), jobs, progress or (lambda _: None), use_prefix
        )
        findings = run.without_faulty(run.findings(), compile_fixes)
    except Problem as problem:
        raise SuggestError(problem.diagnostic.message) from None
    hints = [
        replace(
            f.hint,
            edits=run.edl.edits([f.fix]) if f.fix else (),
            measured=_measured(f.hint, counts),
        )
        for f in findings
    ]
    hints.sort(key=lambda hint: (-(hint.measured or 0), -hint.saved, hint.span))
    edits = run.edl.edits(finding.fix for finding in findings if finding.fix)
    contents = applied(edits, run.interface.sources)
    return Analysis(tuple(hints), run.failures, run.threads, edits, contents)


def _measured(hint: Hint, counts: Mapping[str, int] | None) -> int | None:
    """At most: a trace counts calls by function, not by the place that makes them."""
    if counts is None:
        return None
    if hint.kind in ("merge", "branch"):
        rounds = [counts.get(name, 0) // hint.calls.count(name) for name in hint.calls]
        return sum(min(rounds[0], later) for later in rounds[1:])
    return max(0, sum(counts.get(name, 0) for name in set(hint.calls)) - 1)


class _Run:
    def __init__(
        self,
        path: str,
        commands: Sequence[Command],
        options: Options,
        jobs: int | None,
        progress: Callable[[str], None],
        use_prefix: bool,
    ) -> None:
        loaded = load(path, options)
        if loaded.interface is None:
            raise SuggestError(f"{path} cannot be used\n{render_text(loaded.diagnostics).rstrip()}")
        self.interface: Interface = loaded.interface
        self._path, self._options, self._jobs, self._progress = path, options, jobs, progress
        generated = [f"{self.interface.name}_{letter}.c" for letter in "ut"]
        self._commands = [c for c in commands if os.path.basename(c.file) not in generated]
        self._use_prefix = use_prefix or has_prefix(self.interface, self._commands)
        read = read_units(self.interface, self._commands, self._use_prefix, jobs, progress)
        self.failures = tuple(item for item in read if isinstance(item, Failure))
        self._units = [item for item in read if isinstance(item, Unit)]
        self._program = Program(self.interface, self._units, self._use_prefix)
        self.threads = thread_uses(self._program)
        self.edl = Edl(loaded, self.threads)
        self.edl.avoid(routine.name for routine in self._program.routines)

    def findings(self) -> list[Finding]:
        observer = Observer(self._program)
        calls = Calls(observer)
        found: dict[object, Finding] = {}
        for routine in sorted(self._program.crossing, key=lambda r: (r.file, r.begin)):
            scope = Scope(observer, routine, self.edl)
            for find in (find_merges, find_loops, find_getters):
                for finding in find(calls, scope):  # a template's instances repeat one another
                    found.setdefault((finding.hint.kind, finding.hint.sites), finding)
        return list(found.values())

    def without_faulty(self, findings: list[Finding], compile_fixes: bool) -> list[Finding]:
        """Takes back each fix that leaves the EDL or the sources with an error."""
        fixable = [finding for finding in findings if finding.fix]
        for finding, fault in self._faulty([], fixable, compile_fixes):
            finding.fix = None
            finding.hint = replace(finding.hint, reason=f"the fix would not compile: {fault}")
        return findings

    def _faulty(
        self, accepted: list[Finding], candidates: list[Finding], compile_fixes: bool
    ) -> Iterator[tuple[Finding, str]]:
        """By halving, since nearly always all are sound. The sound ones join `accepted`."""
        if not candidates or not (fault := self._fault(accepted + candidates, compile_fixes)):
            accepted += candidates
        elif len(candidates) == 1:
            yield candidates[0], fault
        else:
            middle = len(candidates) // 2
            yield from self._faulty(accepted, candidates[:middle], compile_fixes)
            yield from self._faulty(accepted, candidates[middle:], compile_fixes)

    def _fault(self, findings: list[Finding], compile_fixes: bool) -> str | None:
        try:
            edits = self.edl.edits(finding.fix for finding in findings if finding.fix)
            contents = applied(edits, self.interface.sources)
        except SuggestError as overlap:
            return str(overlap)
        overlays = dict(self._options.overlays)
        for path in self.interface.sources:
            if (data := contents.pop(os.path.realpath(path), None)) is not None:
                overlays[path] = normalize(data.decode(detect_encoding(data), "replace"))
        loaded = load(self._path, self._options._replace(overlays=overlays))
        diagnostics = list(loaded.diagnostics)
        if interface := loaded.interface:
            diagnostics += [*check_compilable(interface), *check_names(interface, self._use_prefix)]
        if interface is None or has_errors(diagnostics):
            return next(item.message for item in diagnostics if has_errors([item]))
        if not compile_fixes:
            return None
        changed = {os.path.basename(path) for path in contents}
        affected = {unit.file for unit in self._units if unit.side or unit.files & changed}
        commands = [command for command in self._commands if command.file in affected]
        read = read_units(
            interface, commands, self._use_prefix, self._jobs, self._progress, contents
        )
        return next(
            (item.message.split("\n")[0] for item in read if isinstance(item, Failure)), None
        )
