"""Takes back each fix after which the EDL, the generated C or a source would not compile."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bundlegen.diagnostics import Problem, has_errors
from bundlegen.edit.changes import apply_edits
from bundlegen.edl.marking import Unmarkable
from bundlegen.model.compilable import check_compilable
from bundlegen.model.interface import Interface, Side
from bundlegen.model.load import load
from bundlegen.model.options import Options
from bundlegen.plan.names import check_names
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.checks.preconditions import Finding
from bundlegen.suggest.frontend.commands import Command
from bundlegen.suggest.frontend.flags import as_c_flags
from bundlegen.suggest.frontend.reader import Reader, generated_name
from bundlegen.suggest.results import Refusal
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite


class Verifier:
    def __init__(
        self,
        project: Project,
        edl: EdlChanges,
        options: Options,
        reader: Reader,
        generated: Sequence[Command],
    ) -> None:
        """`generated` has the build's own commands for the generated C, where it lists them."""
        self._project, self._edl, self._options = project, edl, options
        self._reader, self._generated = reader, generated

    def verified(self, findings: list[Finding], compiles_c: bool) -> list[Finding]:
        fixable = [finding for finding in findings if finding.fix]
        faults = {id(finding): fault for finding, fault in self._faulty([], fixable, compiles_c)}
        return [_refused(f, faults[id(f)]) if id(f) in faults else f for f in findings]

    def _faulty(
        self, accepted: list[Finding], candidates: list[Finding], compiles_c: bool
    ) -> Iterator[tuple[Finding, str]]:
        """By halving, since nearly always all are sound. The sound ones join `accepted`."""
        fixes = [finding.fix for finding in accepted + candidates if finding.fix]
        if not candidates or not (fault := self._fault(fixes, compiles_c)):
            accepted += candidates
        elif len(candidates) == 1:
            yield candidates[0], fault
        else:
            middle = len(candidates) // 2
            yield from self._faulty(accepted, candidates[:middle], compiles_c)
            yield from self._faulty(accepted, candidates[middle:], compiles_c)

    def _fault(self, fixes: list[Rewrite], compiles_c: bool) -> str | None:
        try:
            changes = {os.path.realpath(c.path): c for c in apply_edits(self._edl.edits(fixes))}
        except (Problem, Unmarkable) as failure:
            return str(failure)
        old, overlays = self._project.interface, dict(self._options.overlays)
        for path in old.sources:
            if change := changes.pop(os.path.realpath(path), None):
                overlays[path] = change.text
        loaded = load(old.path, self._options._replace(overlays=overlays))
        diagnostics = list(loaded.diagnostics)
        if interface := loaded.interface:
            diagnostics += check_compilable(interface)
            diagnostics += check_names(interface, self._reader.use_prefix)
        if interface is None or has_errors(diagnostics):
            return next(item.message for item in diagnostics if has_errors([item]))
        if clash := self._clash(interface):
            return f"`{clash}` is the name of a variable already"
        if not compiles_c:
            return None
        # Marks change the generated headers, so whatever includes one is compiled again.
        headers = {generated_name(old, side, ".h") for side in Side}
        commands = [
            unit.command
            for side in self._project.sides.values()
            for unit in side.program.units
            if any(path in changes or os.path.basename(path) in headers for path in unit.files)
        ]
        contents = {path: change.content for path, change in changes.items()}
        return self._reader.first_error(interface, contents, commands, self._flags_for_generated())

    def _clash(self, interface: Interface) -> str | None:
        """The linker would find this one, and no compiler."""
        units = [unit for side in self._project.sides.values() for unit in side.program.units]
        new = (
            bundle.name
            for bundle in interface.bundles
            if bundle.name not in self._project.functions
        )
        return next((name for name in new if any(name in unit.variables for unit in units)), None)

    def _flags_for_generated(self) -> dict[Side, Command]:
        """For each side the build's own, or else those of one of its sources, or of the other's."""
        interface, found = self._project.interface, {}
        units = {side: analysis.program.units for side, analysis in self._project.sides.items()}
        for side in Side:
            name, header = (generated_name(interface, side, suffix) for suffix in (".c", ".h"))
            listed = [c for c in self._generated if os.path.basename(c.file) == name]
            including = [u for u in units[side] if header in u.file_names]
            others = [*sorted(including, key=lambda u: u.is_cxx), *units[side]]
            others += (unit for each in Side for unit in units[each])
            command = [*listed, *(unit.command for unit in others)][0]
            own_folder = ("-I", os.path.dirname(command.file))
            found[side] = replace(command, flags=(*as_c_flags(command.flags), *own_folder))
        return found


def _refused(finding: Finding, fault: str) -> Finding:
    hint = finding.hint
    refusal = Refusal("compiles", hint.span.start, f"the fix would not compile: {fault}")
    return Finding(replace(hint, refusal=refusal, bundle=None))
