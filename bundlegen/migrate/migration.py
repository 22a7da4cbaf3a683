"""From choices to new text, which is loaded again before anyone sees it."""

from collections.abc import Iterator
from typing import NamedTuple

from bundlegen.backends.c.signatures import stub_parameters
from bundlegen.diagnostics import Code, Diagnostic, Edit, Problem, Severity
from bundlegen.diagnostics.source import decode_source
from bundlegen.edit.changes import Change, apply_edits
from bundlegen.edit.document import Document
from bundlegen.edl.marking import EdlEditor, Unmarkable
from bundlegen.migrate.bundles import new_bundles
from bundlegen.migrate.choices import Action, Choice, Evidence, cannot_take, choose, marks_of
from bundlegen.migrate.mending import backslash_edits
from bundlegen.model.compilable import check_compilable
from bundlegen.model.imports import functions_of
from bundlegen.model.interface import Interface, Side
from bundlegen.model.load import Loaded, Options, load
from bundlegen.model.sdk_files import is_sdk_file
from bundlegen.plan.names import check_names


class Migration(NamedTuple):
    choices: list[Choice]
    changes: list[Change]
    notes: list[str]


def migrate(loaded: Loaded, options: Options, evidence: Evidence) -> Migration:
    """Writes nothing. `loaded` has no errors. Raises Problem."""
    assert loaded.interface
    if is_sdk_file(loaded.interface.path):
        return Migration(
            [], [], [f"{loaded.interface.path} belongs to Intel's SDK; it stays as is"]
        )
    return _Migrator(loaded, loaded.interface, options, evidence).run()


class _Migrator:
    def __init__(
        self, loaded: Loaded, interface: Interface, options: Options, evidence: Evidence
    ) -> None:
        self.loaded = loaded
        self.interface = interface
        self.options = options
        self.evidence = evidence
        self.choices = {choice.function.name: choice for choice in choose(interface, evidence)}
        self.editor = EdlEditor(loaded)
        self.marks: dict[str, list[Edit]] = {}
        self.spin: list[Edit] = []
        self.bundles = new_bundles(interface, evidence.hints)
        self.mends = backslash_edits(loaded.files[0])
        self.old_errors = {found.message for found in _errors(loaded)}

    def run(self) -> Migration:
        self._place_marks()
        while True:
            changes = self._changes()
            overlays = {change.path: change.text for change in changes}
            after = load(self.interface.path, self.options._replace(overlays=overlays))
            new_errors = [item for item in _errors(after) if item.message not in self.old_errors]
            if not new_errors:
                break
            self._withdraw(new_errors, after)
        self._check_same_interface(after.interface)
        return Migration(list(self.choices.values()), changes, list(self._notes()))

    def _place_marks(self) -> None:
        for name, choice in self.choices.items():
            try:
                if choice.action is Action.SPIN:
                    self.spin = self.editor.spin(self.interface.ocalls)
                elif choice.action is not Action.LEAVE:
                    marks = marks_of(choice, self.evidence.facts)
                    self.marks[name] = self.editor.mark(choice.function, marks)
            except Unmarkable as why:
                self._leave(name, str(why))

    def _leave(self, name: str, reason: str) -> None:
        if (action := self.choices[name].action) in (Action.DEFER, Action.MEMOIZE):
            raise cannot_take(name, action, reason)
        self.marks.pop(name, None)
        self.choices[name] = self.choices[name]._replace(action=Action.LEAVE, reason=reason)

    def _changes(self) -> list[Change]:
        marks = (edit for edits in self.marks.values() for edit in edits)
        edits = [*self.mends, *self.spin, *marks]
        if self.bundles:
            try:
                edits.append(self.editor.add_bundles(list(self.bundles.values())))
            except Unmarkable:
                self.bundles.clear()
        edited = {edit.span.file for edit in edits}
        for file in self.loaded.files:
            # Reading the sources can take minutes.
            if file.path in edited and decode_source(Document(file.path).content) != file.text:
                message = f"{file.path} changed while it was being read"
                raise Problem(Code.CANNOT_READ, message, None, help="run the command again")
        return apply_edits(edits)

    def _withdraw(self, errors: list[Diagnostic], after: Loaded) -> None:
        """Takes back what caused `errors`: a bundle whose callee is left alone, say."""
        ours = {*self.marks, *self.bundles}
        nodes = [node for file in after.files for _, node in functions_of(file)]
        for found in errors:
            places = [span for span in (found.span, *(note.span for note in found.notes)) if span]
            culprits = (
                node.name.text
                for place in places
                for node in nodes
                if node.span[:3] <= place[:3] <= (node.span.file, *node.span[3:])
            )
            name = next((name for name in culprits if name in ours), "")
            self.bundles.pop(name, None)
            if name in self.marks:
                self._leave(name, found.message)
        if ours == {*self.marks, *self.bundles}:
            raise _refusal(errors[0].message)

    def _check_same_interface(self, after: Interface | None) -> None:
        def outline(interface: Interface, newly_marked: set[str]) -> list[object]:
            return [
                (f.name, f.id, f.public, f.marked or f.name in newly_marked, stub_parameters(f))
                for f in interface.ecalls + interface.ocalls
            ]

        if not after or outline(after, set()) != outline(self.interface, set(self.marks)):
            raise _refusal("ids or prototypes would change")
        deferred = {ocall.name for ocall in after.ocalls if ocall.deferred}
        for name in set(self.evidence.defer) - deferred:
            raise cannot_take(name, Action.DEFER, "a mark on an import overrides its own")

    def _notes(self) -> Iterator[str]:
        for edit in self.mends:
            yield f"{edit.span.file}:{edit.span.line}: the import path becomes {edit.text}"
        for file in self.loaded.files[1:]:
            if backslash_edits(file) and not is_sdk_file(file.path):
                yield f"{file.path} has backslashes in import paths; migrate it too"
        for failure in self.evidence.unread:
            yield f"{failure.file} was not read, so its risks are unknown: {failure.message}"
        yield from self.evidence.skipped
        for hint in self.evidence.hints:
            yield f"{hint.span.file}:{hint.span.line}: {hint.kind}: {hint.message}"
        for name in self.bundles:
            yield f"the bundle `{name}` is added; no source calls it yet"
        for name in (name for name in self.evidence.memoize if name in self.marks):
            yield f"each ocall that changes the answer of `{name}` needs `invalidates({name})`"
        if any(name in self.marks for name in (*self.evidence.defer, *self.evidence.memoize)):
            yield "`bundlegen verify` shows whether a deferred or memoized ocall changes a run"
        yield from self._notes_on_configuration()
        if any(self.choices[name].function.transition_using_threads for name in self.marks):
            yield "marked calls need no switchless set-up; `sgx_tswitchless.edl` stays, for the ids"

    def _notes_on_configuration(self) -> Iterator[str]:
        configuration = self.evidence.facts.configuration
        moved = (c.function for c in self.choices.values() if c.action is Action.BUNDLE)
        if configuration and any(function.side is Side.TRUSTED for function in moved):
            if configuration.is_bound:
                yield (
                    f"{configuration.path} has TCSPolicy 0, so workers run ecalls only after "
                    "bundlegen_set_max_workers or with BUNDLEGEN_MAX_WORKERS"
                )
            elif configuration.has_one_tcs:
                yield f"{configuration.path} has TCSNum 1; a worker is faster with a TCS to spare"


def _errors(loaded: Loaded) -> list[Diagnostic]:
    found = list(loaded.diagnostics)
    if loaded.partial:
        found += [*check_compilable(loaded.partial), *check_names(loaded.partial)]
    return [item for item in found if item.severity is Severity.ERROR]


def _refusal(reason: str) -> Problem:
    advice = "nothing was written; choose fewer functions with `--only` or `--exclude`"
    return Problem(Code.BAD_MARK, f"the edits are not safe: {reason}", None, help=advice)
