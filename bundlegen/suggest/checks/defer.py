"""Ocalls that only store a buffer, and could wait for the next crossing.

PRECONDITIONS, at the end, says when nothing can tell that they have waited.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bundlegen.edl.eligibility import why_not_deferred
from bundlegen.edl.marking import Marks
from bundlegen.edl.printer import print_declaration
from bundlegen.model.interface import Function, Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.concurrency import Concurrency
from bundlegen.suggest.analysis.confinement import COPIERS, holder_of, is_confined, is_library_call
from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.library import behaviour_of
from bundlegen.suggest.analysis.locations import locate
from bundlegen.suggest.analysis.program import External, Program, Stub
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.checks import common
from bundlegen.suggest.checks.preconditions import (
    Finding,
    Objection,
    Objections,
    Precondition,
    first_refusal,
)
from bundlegen.suggest.frontend.units import Definition
from bundlegen.suggest.results import Hint, Site
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite

_MESSAGES = ("printf", "fprintf", "puts", "fputs")
_HANDLERS = re.compile(r"(__sysv_|sysv_|bsd_)?signal|sigset|sigaction")
_SYNCHRONISING = re.compile(r"mutex|lock|cond|thread|atomic|sem_|once|future|promise")


@dataclass(frozen=True, eq=False)
class Store:
    ocall: Function
    definition: Definition
    body: ir.Statement
    host: Program
    caller: AnalysedFunction
    writers: Writers
    at: int

    def calls(self, *names: str) -> list[ir.Call]:
        calls = (node for node in self.body.walk() if isinstance(node, ir.Call))
        return [each for each in calls if is_library_call(self.host, self.definition, each, *names)]


def find(function: AnalysedFunction, edl: EdlChanges, writers: Writers) -> Iterator[Finding]:
    """In a loop, or wherever a trace can tell how often they run."""
    project = function.project
    host, evidence = project.sides[Side.UNTRUSTED].program, project.evidence
    for call in (call for site in function.sites for call in site.calls):
        stub = function.callee_of(call)
        if not isinstance(stub, Stub) or not _could_wait(stub.function, function, edl):
            continue
        ocall, definition = stub.function, project.definition_of(stub.function)
        is_often = evidence is not None or function.loops_around(call)
        if not (definition and definition.tree and is_often):
            continue
        store = Store(
            ocall, definition, definition.tree.body, host, function, writers, call.at.begin
        )
        if not store.calls(*COPIERS) or function.source.is_silenced(store.at, "defer"):
            continue
        verdict = first_refusal(PRECONDITIONS, store, function, edl)
        span = function.source.span(call.at.begin, call.at.end)
        hint = Hint(
            "defer",
            span,
            function.definition.name,
            (Site(ocall.name, span),),
            f"`{ocall.name}` only stores its input, and could wait for the next crossing",
            common.LOOP_ROUNDS - 1,
            print_declaration(replace(ocall, marked=True, direct=False, deferred=True)),
            refusal=verdict.refusal if verdict else None,
            measured=evidence[ocall.name].calls if evidence and ocall.name in evidence else None,
        )
        yield Finding(hint, None if verdict else Rewrite({ocall.name: Marks(defer=True)}))


def _could_wait(ocall: Function, caller: AnalysedFunction, edl: EdlChanges) -> bool:
    """By its declaration. One that a bundle or a batch makes crosses seldom already."""
    if ocall.deferred or ocall.body or why_not_deferred(ocall) or edl.why_unmarkable(ocall):
        return False
    if any(ocall.name in bundle.callees for bundle in caller.project.interface.bundles):
        return False
    is_batched = f"{ocall.name}_batch" in caller.side.program.symbols
    return not is_batched and any(each.copy for each in ocall.parameters)


def once_for_each(findings: list[Finding]) -> list[Finding]:
    """One hint for each ocall, and none for one that another fix needs as it is."""
    fixes = (each.fix for each in findings if each.fix and each.hint.kind != "defer")
    settled = {name for fix in fixes for name in fix.marks}
    kept = []
    for finding in findings:
        if finding.hint.kind != "defer" or finding.hint.calls[0] not in settled:
            kept.append(finding)
        if finding.hint.kind == "defer":
            settled.add(finding.hint.calls[0])
    return kept


def only_stores(store: Store, _: EdlChanges) -> Objections:
    """The ocall only copies its own inputs and computes. It may print a message in a branch."""
    name, types = store.ocall.name, store.caller.project.types
    for parameter in store.ocall.parameters:
        is_deep = parameter.copy and types.is_deep(parameter.type)
        if parameter.is_user_check or is_deep:
            yield Objection(store.at, f"what `{parameter.name}` points to may change meanwhile")
    arms = (n.then for n in store.body.walk() if isinstance(n, ir.If))
    in_branches = {id(node) for arm in arms for node in arm.walk()}
    allowed = {id(each) for each in store.calls(*COPIERS)}
    allowed |= {id(each) for each in store.calls(*_MESSAGES) if _is_fixed(each)} & in_branches
    for node in store.body.walk():
        if isinstance(node, ir.Call) and id(node) not in allowed:
            yield Objection(store.at, f"`{name}` calls `{node.name}`")
        if isinstance(node, ir.Opaque | ir.OpaqueStatement | ir.Loop | ir.RangeLoop | ir.Goto):
            yield Objection(store.at, f"`{name}` has a loop, or code that is not understood")


def _is_fixed(message: ir.Call) -> bool:
    """It shows only numbers and literals."""
    texts = [n.text for n in message.walk() if isinstance(n, ir.String)]
    pointers = [each for each in message.arguments if each.type.kind is ir.Kind.POINTER]
    return len(pointers) - len(texts) == message.name.startswith("f") and "%n" not in "".join(texts)


def out_of_reach(store: Store, _: EdlChanges) -> Objections:
    """The enclave cannot hold a pointer to anything that the ocall reads or writes."""
    assert store.definition.tree
    tree = store.definition.tree
    places = [n.place for n in store.body.walk() if isinstance(n, ir.Load | ir.Assign | ir.Update)]
    assigned = [n.place for n in store.body.walk() if isinstance(n, ir.Assign | ir.Update)]
    copied = [a for call in store.calls(*COPIERS) for a in call.arguments if a.type.element]
    inputs = [
        variable
        for variable, parameter in zip(tree.parameters, store.ocall.parameters, strict=False)
        if parameter.copy and ir.Name(variable.type, variable) not in assigned
    ]
    for used in (*places, *copied):
        root = locate(used if used in places else ir.Element(ir.VOID, used, None)).root
        if isinstance(root, ir.Load) and isinstance(root.place, ir.Name):
            if root.place.variable in inputs or root.place.variable.name in ("stdout", "stderr"):
                continue
        elif isinstance(root, ir.Variable) and (
            root.storage is ir.Storage.LOCAL or root.name in ("stdout", "stderr")
        ):
            continue
        holder = holder_of(used)
        if not (holder and is_confined(store.host, store.definition, holder)):
            what = f"`{holder.name}`" if holder else "memory behind a pointer"
            yield Objection(
                store.at, f"`{store.ocall.name}` uses {what}, which the enclave may too"
            )


def one_thread(store: Store, _: EdlChanges) -> Objections:
    """No signal handler can look meanwhile, and no other thread can without a data race."""
    concurrency, enclave = store.writers.concurrency, store.caller.side.program
    if not (store.caller.project.is_whole and store.host.definition_of("main")):
        yield Objection(store.at, "not all of the host's sources were seen")
    if any(map(_HANDLERS.fullmatch, store.host.symbols)):
        yield Objection(store.at, "a signal handler may look at what it stores")
    # Each ocall, and the end of each ecall, first runs what has been deferred. So only the enclave
    # could tell another thread too soon that the call has been made.
    is_shared = concurrency.unseen or concurrency.runs_aside or "pthread_create" in enclave.symbols
    if is_shared and (why := _why_synchronised(enclave)):
        yield Objection(store.at, f"another thread may wait for what it stores: {why}")


def _why_synchronised(enclave: Program) -> str | None:
    unseen = set(Concurrency(enclave).unseen)
    for definition in enclave.definitions:
        if definition.facts.synchronises:
            return Trait.SYNCHRONISES.value.format(definition.name)
        for callee in (enclave.resolve(symbol, definition.unit) for symbol in definition.callees):
            if not isinstance(callee, External):
                continue
            if _SYNCHRONISING.search(callee.symbol):
                return Trait.SYNCHRONISES.value.format(callee.name)
            if callee.name in unseen and Trait.UNKNOWN in behaviour_of(callee).traits:
                return f"`{callee.name}` was not seen"
    return None


PRECONDITIONS: tuple[Precondition[Store], ...] = (only_stores, out_of_reach, one_thread)
