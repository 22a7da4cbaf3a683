"""The changes that are worth a try, from a trace, from the sources and from the user's word."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bundlegen.diagnostics import suggestion
from bundlegen.diagnostics.render import render_text
from bundlegen.diagnostics.wording import counted
from bundlegen.edit.changes import Change, apply_edits
from bundlegen.edl.eligibility import Facts, why_direct, why_not_deferred, why_not_memoized
from bundlegen.edl.marking import EdlEditor, Marks
from bundlegen.migrate.choices import Action, Evidence
from bundlegen.migrate.evidence import with_trace
from bundlegen.migrate.migration import Migration, migrate
from bundlegen.model.configuration import find_configuration
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Function, Interface
from bundlegen.model.load import Loaded, load
from bundlegen.model.sdk_files import EVENT_OCALLS
from bundlegen.optimize import OptimizeError
from bundlegen.optimize.build import Enclave
from bundlegen.suggest.results import Analysis, Hint


@dataclass(frozen=True)
class Proposal:
    """Parts that are tried together. Any of them can be left out."""

    kind: str
    parts: Sequence[str]  # each names itself
    title: Callable[[Sequence[str]], str]
    changes: Callable[[Sequence[str]], Sequence[Change]]  # to the files as they were proposed for


def loaded_edl(enclave: Enclave) -> tuple[Loaded, Interface]:
    loaded = load(enclave.edl, enclave.options)
    if loaded.interface is None:
        raise OptimizeError(render_text(loaded.diagnostics).rstrip())
    return loaded, loaded.interface


def is_cache(hint: Hint) -> bool:
    return hint.kind in ("memoize", "prefetch")


def from_hints(analysis: Analysis, caches: bool) -> Proposal:
    fixable = (hint for hint in analysis.hints if hint.fixable and is_cache(hint) == caches)
    hints: dict[str, Hint] = {}
    for hint in fixable:
        name = f"{subject_of(hint)}, column {hint.span.column}"
        hints[f"{name}: {hint.message}" if name in hints else name] = hint

    def title(parts: Sequence[str]) -> str:
        if caches:
            return f"cache {_some({hints[part].calls[0]: None for part in parts})}"
        chosen = [hints[part] for part in parts]
        rewritten = {hint.function: None for hint in chosen if hint.kind != "lazy"}
        lazy = {hint.calls[0]: None for hint in chosen if hint.kind == "lazy"}
        titles = [f"rewrite {_some(rewritten)}"] if rewritten else []
        return "; ".join([*titles, f"make {_some(lazy)} lazy"] if lazy else titles)

    def changes(parts: Sequence[str]) -> Sequence[Change]:
        return analysis.changes_of([hints[part] for part in parts])

    return Proposal("cache" if caches else "rewrite", list(hints), title, changes)


def subject_of(hint: Hint) -> str:
    return f"the `{hint.kind}` hint in `{hint.function}` at line {hint.span.line}"


def allowed_marks(enclaves: Sequence[Enclave], names: Sequence[str]) -> dict[str, Action]:
    """Raises OptimizeError for a name that can take neither mark."""
    interfaces = [loaded_edl(enclave)[1] for enclave in enclaves]
    ocalls = {ocall.name: (ocall, each) for each in interfaces for ocall in each.ocalls}
    marks = {}
    for name in names:
        if name not in ocalls:
            advice = suggestion(name, ocalls) or "only an ocall needs your word"
            raise OptimizeError(f"--allow names `{name}`, which is no ocall; {advice}")
        ocall, interface = ocalls[name]
        no_defer = why_not_deferred(ocall)
        no_cache = why_not_memoized(ocall, Definitions(interface.types))
        if no_defer and no_cache:
            raise OptimizeError(f"`{name}` cannot be deferred ({no_defer}) or cached ({no_cache})")
        marks[name] = Action.MEMOIZE if no_defer else Action.DEFER
    return marks


class MarkProposals:
    """For one enclave, as its files and its trace are now."""

    def __init__(self, enclave: Enclave, trace: str, analysis: Analysis | None) -> None:
        self._enclave = enclave
        self._loaded, self._interface = loaded_edl(enclave)
        configuration = find_configuration(enclave.edl, None)
        facts = Facts(self._interface.functions, configuration)
        evidence = with_trace(Evidence(facts), trace, self._interface)
        if analysis:
            functions = self._interface.ecalls + self._interface.ocalls
            ties = {f.name: _tie(f, evidence.facts, analysis) for f in functions}
            evidence = replace(evidence, facts=replace(evidence.facts, ties=ties))
        self._evidence = evidence

    def allowed(self, marks: dict[str, Action], action: Action) -> Proposal:
        lacking = {f.name for f in self._interface.ocalls if not (f.deferred or f.memoize)}
        names = [name for name in marks if marks[name] is action and name in lacking]

        def changes(parts: Sequence[str]) -> Sequence[Change]:
            defer, memoize = (tuple(parts), ())[:: 1 if action is Action.DEFER else -1]
            evidence = replace(self._evidence, exclude=("*",), defer=defer, memoize=memoize)
            return self._migrate(evidence).changes

        kind, verb = ("defer", "defer") if action is Action.DEFER else ("cache-ocall", "cache")
        return Proposal(kind, names, lambda parts: f"{verb} {_some(parts)}", changes)

    def spin(self) -> Proposal:
        migration = self._migrate(replace(self._evidence, only=tuple(EVENT_OCALLS)))
        is_worth = any(choice.action is Action.SPIN for choice in migration.choices)
        parts = ["the SDK's locks"] if is_worth else []
        return Proposal("spin", parts, lambda _: "let locks spin", lambda _: migration.changes)

    def workers(self) -> Proposal:
        choices = self._migrate(self._evidence).choices
        names = [choice.function.name for choice in choices if choice.action is Action.BUNDLE]

        def changes(parts: Sequence[str]) -> Sequence[Change]:
            return self._migrate(replace(self._evidence, only=tuple(parts))).changes

        return Proposal("workers", names, partial(_some, verb="run on workers: "), changes)

    def direct(self) -> Proposal:
        """Even on its own thread, a marked call copies buffers faster than Intel's bridge."""
        names = [
            function.name
            for function, action, _ in self._migrate(self._evidence).choices
            if action in (Action.BUNDLE, Action.DIRECT)
            and not function.marked
            and any(parameter.copy for parameter in function.parameters)
        ]
        title = partial(_some, verb="mark as direct: ")
        return Proposal("direct", names, title, partial(made_direct, self._enclave))

    def tied(self) -> Iterator[tuple[str, str]]:
        """The functions that would gain from a worker but must stay on their threads, and why."""
        for function, action, reason in self._migrate(self._evidence).choices:
            if action is Action.DIRECT:
                yield function.name, reason

    def _migrate(self, evidence: Evidence) -> Migration:
        return migrate(self._loaded, self._enclave.options, evidence)


def _tie(function: Function, facts: Facts, analysis: Analysis) -> str:
    """Where the source leaves it open, the trace decides, since the mark is then verified."""
    tie = analysis.ties.get(function.name)
    if tie is not None and (not tie or analysis.is_tie_seen(function.name)):
        return tie
    return why_direct(function, facts) or ""


def on_workers(enclave: Enclave) -> set[str]:
    """The ecalls and ocalls that may go to a worker."""
    functions = loaded_edl(enclave)[1].functions
    return {f.name for f in functions if f.marked and not (f.direct or f.body)}


def made_direct(enclave: Enclave, names: Collection[str]) -> Sequence[Change]:
    """A bundle becomes direct through the functions that it calls."""
    loaded, interface = loaded_edl(enclave)
    editor = EdlEditor(loaded)
    functions = (f for f in interface.ecalls + interface.ocalls if f.name in names)
    return apply_edits(edit for f in functions for edit in editor.mark(f, Marks(direct=True)))


def _some(names: Collection[str], verb: str = "") -> str:
    return verb + (", ".join(names) if len(names) <= 3 else counted(len(names), "function"))
