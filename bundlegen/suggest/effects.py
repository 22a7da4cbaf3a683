"""What a piece of code reads, writes and does, with all that it calls."""

from dataclasses import dataclass, field

from bundlegen.model.interface import Function
from bundlegen.model.sdk_files import is_sdk_file
from bundlegen.suggest.library import Work, work_of
from bundlegen.suggest.memory import ANYWHERE, Memory
from bundlegen.suggest.program import Program
from bundlegen.suggest.tree import CALLS, WRITES, Node, Routine, is_local, name_of

_MAX_DEPTH = 24
_HARMLESS = ("unreachable", "UnaryExprOrTypeTraitExpr", "CompoundLiteralExpr", "")
_CONTROL = ("SwitchStmt", "CaseStmt", "DefaultStmt", "LabelStmt", "IfStmt", "AttributedStmt")
_LEND = (Work.PURE, Work.FILLS, Work.OUTPUT, Work.INPUT)


@dataclass(slots=True)
class Effects:
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    work: dict[Work, str] = field(default_factory=dict)  # the first culprit of each kind

    @property
    def is_pure(self) -> bool:
        return not (self.writes or self.work)

    @property
    def complaint(self) -> str:
        work = min(self.work, key=lambda kind: (kind is not Work.INPUT, kind is Work.UNKNOWN))
        return f"`{self.work[work]}` {work.value}"


class Observer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._memories: dict[Routine, Memory] = {}
        self._summaries: dict[Routine, Effects] = {}
        self._active: set[Routine] = set()
        self._callbacks: dict[object, tuple[Effects, bool]] = {}

    def memory(self, routine: Routine) -> Memory:
        if routine not in self._memories:
            self._memories[routine] = Memory(routine, lambda call: self._lends(call, routine))
        return self._memories[routine]

    def of(self, node: Node, routine: Routine) -> Effects:
        effects = Effects()
        self._collect(node, routine, effects)
        return effects

    def summary(self, routine: Routine) -> Effects:
        """Without its own locals."""
        if routine in self._active or len(self._active) > _MAX_DEPTH:
            return Effects({ANYWHERE}, {ANYWHERE}, {Work.UNKNOWN: routine.name})
        if routine not in self._summaries:
            self._active.add(routine)
            effects = self.of(routine.body, routine)
            self._active.remove(routine)
            given = {f"*{key}" for key in (*routine.parameters, "this#")}
            for places in (effects.reads, effects.writes):
                places -= {place for place in places if is_local(place) and place not in given}
            self._summaries[routine] = effects
        return self._summaries[routine]

    def disturbs(self, function: Function, reads: set[str], writes: set[str]) -> bool:
        """Whether a call back to this side during `function` may meet these global variables."""
        reads, writes = (
            {p for p in s if not is_local(p) and p != ANYWHERE} for s in (reads, writes)
        )
        if not (reads or writes):
            return False
        theirs, all_seen = self._called_back(function)
        if not all_seen and any("@" not in place for place in reads | writes):
            return True
        return bool(theirs.writes & (reads | writes) or theirs.reads & writes)

    def _called_back(self, function: Function) -> tuple[Effects, bool]:
        key = (function.side, function.allow)
        if key not in self._callbacks:
            together, all_seen = Effects(), True
            for callback in self.program.callbacks(function):
                if routine := self.program.definition(callback):
                    together.reads |= self.summary(routine).reads
                    together.writes |= self.summary(routine).writes
                elif not is_sdk_file(callback.span.file):
                    all_seen = False
            self._callbacks[key] = together, all_seen
        return self._callbacks[key]

    def _lends(self, call: Node, routine: Routine, depth: int = 0) -> bool:
        """Whether the callee is sure to keep no pointer that it is given."""
        callee = self.program.callee(call.value, routine)
        if isinstance(callee, Function):
            return all(item.copy or not item.is_pointer for item in callee.parameters)
        if callee is None:
            return (work_of(call.value) in _LEND and call.type.category != "pointer") or (
                work_of(call.value) is Work.FILLS
            )
        pointers = {key for key, type in callee.parameters.items() if not type.is_number}
        if depth > 3 or callee.result.element or callee.unusual:
            return not pointers
        for node in callee.body.walk() if pointers else ():
            passed = [c for c in node.children if not c.type.is_number and c.variables & pointers]
            if passed and node.kind in ("assign", "declare", "opaque"):
                return False
            if passed and node.kind in CALLS and not self._lends(node, callee, depth + 1):
                return False
        return True

    def _collect(self, node: Node, routine: Routine, into: Effects) -> None:
        memory = self.memory(routine)
        kind, children = node.kind, node.children
        if kind in WRITES:
            into.writes.add(memory.place(children[0]) or ANYWHERE)
            if node.value == "=":
                self._collect_address(children[0], routine, into)
                children = children[1:]
        elif kind == "declare":
            if is_local(node.value):
                into.writes.add(node.value)
            if routine.unusual.get(node.value) == "object" and node.type.category != "array":
                into.work.setdefault(Work.UNKNOWN, f"~{node.type.spelling}")
        elif (kind, node.value) == ("unary", "&"):
            return self._collect_address(children[0], routine, into)
        elif kind in ("variable", "member", "shared", "index") or (kind, node.value) == (
            "unary",
            "*",
        ):
            if node.type.category != "array" and (place := memory.place(node)):
                into.reads.add(place)
            if node.type.volatile:
                into.work.setdefault(Work.UNKNOWN, "volatile")
        elif kind in CALLS:
            self._collect_call(node, routine, into)
        elif kind == "opaque" and node.value not in _HARMLESS + _CONTROL:
            is_memory = node.value in ("CXXNewExpr", "CXXDeleteExpr")
            work = Work.MEMORY if is_memory else work_of(node.value)
            into.work.setdefault(work, name_of(node.value))
        for child in children:
            self._collect(child, routine, into)
        return None

    def _collect_address(self, lvalue: Node, routine: Routine, into: Effects) -> None:
        if lvalue.kind == "member" and lvalue.value.startswith("."):
            return self._collect_address(lvalue.children[0], routine, into)
        if lvalue.kind in CALLS:
            return self._collect(lvalue, routine, into)
        for child in lvalue.children:
            self._collect(child, routine, into)
        return None

    def _collect_call(self, call: Node, routine: Routine, into: Effects) -> None:
        memory = self.memory(routine)
        callee = self.program.callee(call.value, routine)
        name = name_of(self.program.target(call.value, routine)).lstrip("*.") or "a pointer"
        if isinstance(callee, Routine):
            arguments = call.children[1:] if "operator" not in name else ()
            bound = dict(zip(callee.parameters, arguments, strict=False))
            bound["this#"] = call.children[0]
            theirs = self.summary(callee)
            for source, target in ((theirs.reads, into.reads), (theirs.writes, into.writes)):
                for place in source:
                    argument = bound.get(place[1:])
                    outside = ANYWHERE if is_local(place) else place
                    if mapped := memory.pointee(argument) if argument else outside:
                        target.add(mapped)
            for work, culprit in theirs.work.items():
                into.work.setdefault(work, name if work is Work.CROSSING else culprit)
            return
        work = Work.CROSSING if callee else work_of(self.program.target(call.value, routine))
        pointers = [child for child in call.children if child.type.element or child.kind == "bind"]
        pointers = [child for child in pointers if child.kind != "function"]
        into.reads.update(filter(None, map(memory.pointee, pointers)))
        if work not in (Work.PURE, Work.OUTPUT, Work.LOCK, Work.UNLOCK):
            written = pointers[:1] if work is Work.FILLS else pointers
            into.writes.update(filter(None, map(memory.pointee, written)))
        if work not in (Work.PURE, Work.FILLS):
            into.work.setdefault(Work.END if call.kind == "final call" else work, name)
