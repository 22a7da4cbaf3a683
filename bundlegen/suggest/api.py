"""The entry point for the command line, the migration and the language server."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from bundlegen.diagnostics import Problem
from bundlegen.diagnostics.render import render_text
from bundlegen.edit.changes import apply_edits
from bundlegen.edit.diff import shown_path
from bundlegen.model.interface import Side
from bundlegen.model.load import load
from bundlegen.model.options import Options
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
    counts: Mapping[str, int] | None = None,
    use_prefix: bool = False,
    compile_fixes: bool = False,
) -> Analysis:
    """Raises SuggestError for a faulty EDL file or a missing clang.

    `counts` has the calls of a traced run by EDL name, to rank by. With `compile_fixes`, a fix is
    offered only if the sources and the generated C compile with it.
    """
    options = options or Options()
    loaded = load(edl, options)
    if loaded.interface is None:
        raise SuggestError(f"{edl} cannot be used\n{render_text(loaded.diagnostics).rstrip()}")
    names = [generated_name(loaded.interface, side, ".c") for side in Side]
    generated = [command for command in commands if os.path.basename(command.file) in names]
    others = [command for command in commands if command not in generated]
    sources = [command for command in others if command.language]
    notes = [
        f"{shown_path(command.file)} is not C or C++, so its functions count as unknown"
        for command in others
        if not command.language
    ]
    try:
        reader = Reader(loaded.interface, commands, use_prefix, jobs, progress)
        read: list[Unit | Failure] = []
        for item in reader.read(sources):
            read.append(item)
            on_read(len(read), len(sources))
        failures = tuple(item for item in read if isinstance(item, Failure))
        units = [item for item in read if isinstance(item, Unit)]
        project = Project(loaded.interface, units, reader.use_prefix, is_whole=not failures)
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
    hints = [
        replace(
            f.hint,
            edits=changes.edits([f.fix] if f.fix else []),
            measured=_measured(f.hint, counts),
        )
        for f in findings
    ]
    hints.sort(key=lambda hint: (-(hint.measured or 0), -hint.saved, hint.span))
    return Analysis(tuple(hints), failures, (*notes, *project.notes), ties, changed)


def _measured(hint: Hint, counts: Mapping[str, int] | None) -> int | None:
    """At most: a trace counts calls by function, not by the place that makes them."""
    if counts is None:
        return None
    if hint.kind in ("merge", "branch"):
        rounds = [counts.get(name, 0) // hint.calls.count(name) for name in hint.calls]
        return sum(min(rounds[0], later) for later in rounds[1:])
    return max(0, sum(counts.get(name, 0) for name in set(hint.calls)) - 1)
