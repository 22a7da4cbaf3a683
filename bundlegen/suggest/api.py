"""The entry point for the command line, the migration and the language server."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from bundlegen.diagnostics import Problem
from bundlegen.diagnostics.render import render_text
from bundlegen.edit.changes import Change, apply_edits
from bundlegen.edit.diff import shown_path
from bundlegen.model.interface import Interface, Side
from bundlegen.model.load import load
from bundlegen.model.options import Options
from bundlegen.profile import TraceError
from bundlegen.profile.evidence import Evidence, call_evidence
from bundlegen.resources import RUNTIME
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.analysis.threads import Ties
from bundlegen.suggest.checks.search import find_all
from bundlegen.suggest.frontend.commands import Command, commands_from_database, commands_from_flags
from bundlegen.suggest.frontend.reader import Reader, generated_name
from bundlegen.suggest.frontend.units import Unit
from bundlegen.suggest.results import Analysis, Failure, Hint, SuggestError
from bundlegen.suggest.rewrite.fixes import EdlChanges
from bundlegen.suggest.verification import Verifier

__all__ = ["Command", "analyse", "commands_from_database", "commands_from_flags"]


def analyse(
    edl: str,
    commands: Sequence[Command],
    options: Options | None = None,
    *,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
    on_read: Callable[[int, int], None] = lambda done, total: None,
    trace: str | None = None,
    use_prefix: bool = False,
    compile_fixes: bool = False,
) -> Analysis:
    """Raises SuggestError for a faulty EDL file or a missing clang.

    With the path of a `trace`, hints are ranked by what ran, and only code that ran often gets a
    fix. With `compile_fixes`, a fix is offered only if the sources and the generated C compile.
    """
    options = options or Options()
    loaded = load(edl, options)
    if loaded.interface is None:
        raise SuggestError(f"{edl} cannot be used\n{render_text(loaded.diagnostics).rstrip()}")
    evidence = _evidence(trace, loaded.interface) if trace else None
    names = [generated_name(loaded.interface, side, ".c") for side in Side]
    generated = [command for command in commands if os.path.basename(command.file) in names]
    # Our simulator stands for the SDK's libraries, whose functions are known by their names.
    simulator = os.path.join(RUNTIME, "sim", "")
    others = [c for c in commands if c not in generated and not c.file.startswith(simulator)]
    sources = [command for command in others if command.language]
    notes = [
        f"{shown_path(command.file)} is not C or C++, so its functions count as unknown"
        for command in others
        if not command.language
    ]
    if evidence is not None and not any(f.name in evidence for f in loaded.interface.functions):
        notes.append(f"{trace} has no call of {shown_path(edl)}, so no code counts as run")
    try:
        reader = Reader(loaded.interface, commands, use_prefix, jobs, progress)
        read: list[Unit | Failure] = []
        for item in reader.read(sources):
            read.append(item)
            on_read(len(read), len(sources))
        failures = tuple(item for item in read if isinstance(item, Failure))
        units = [item for item in read if isinstance(item, Unit)]
        project = Project(loaded.interface, units, reader.use_prefix, not failures, evidence)
        ties = Ties(project)
        changes = EdlChanges(loaded, project, ties)
        findings = find_all(project, changes, notes)
        findings = Verifier(project, changes, options, reader, generated).verified(
            findings, compile_fixes
        )
        edits = changes.edits(finding.fix for finding in findings if finding.fix)
        changed = tuple(apply_edits(edits))
    except Problem as problem:
        raise SuggestError(problem.diagnostic.message) from None
    hints = [replace(f.hint, edits=changes.edits([f.fix] if f.fix else [])) for f in findings]
    fixes = {id(hint): f.fix for hint, f in zip(hints, findings, strict=True) if f.fix}

    def changes_of(some: Iterable[Hint]) -> list[Change]:
        return apply_edits(changes.edits(fixes[id(hint)] for hint in some))

    hints.sort(key=lambda hint: (-(hint.measured or 0), -hint.saved, hint.span))
    return Analysis(
        tuple(hints), failures, (*notes, *project.notes), ties, changed, changes_of, ties.is_seen
    )


def _evidence(trace: str, interface: Interface) -> dict[str, Evidence]:
    """The interface names the calls of a stripped enclave, but may have changed since the run."""
    try:
        with suppress(TraceError):
            return call_evidence(trace, interface)
        return call_evidence(trace)
    except TraceError as failure:
        raise SuggestError(str(failure)) from None
