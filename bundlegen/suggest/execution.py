"""Follows statements with symbolic values, as far as that is safe."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

from bundlegen.model.interface import Function
from bundlegen.suggest.effects import Effects, Observer
from bundlegen.suggest.tree import (
    CALLS,
    INT,
    JUMPS,
    LOOPS,
    WRITES,
    Node,
    Routine,
    converted,
    is_local,
    negated,
)

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MAX_VALUE_NODES = 64
IGNORES, REPORTS, ABORTS = range(3)


@dataclass(frozen=True, slots=True)
class Call:
    """An enclave call in the terms of the function that holds `node`."""

    node: Node
    function: Function
    eid: Node | None
    destination: Node | None  # the pointer that receives the result
    arguments: tuple[Node, ...]
    value: Node  # of the whole expression if it succeeds, over `status` and `result`
    fallback: Node | None = None  # the same if it fails, where that is known
    on_failure: int = IGNORES  # what the wrappers do
    chain: tuple[tuple[Routine, Node], ...] = ()  # each wrapper with its call, outermost first
    setups: tuple[tuple[Routine, Node], ...] = ()  # the wrappers' lazy set-up statements
    objection: str | None = None  # the wrappers do something that a fix would lose
    blocks: bool = False  # and no call can be moved across that

    def mapped(self, change: Callable[[Node], Node]) -> "Call":
        return replace(
            self,
            eid=self.eid and change(self.eid),
            destination=self.destination and change(self.destination),
            arguments=tuple(map(change, self.arguments)),
        )


Recogniser = Callable[[Node, Routine], Call | None]


class Stop(Exception):
    """Nothing after this point can be moved before it."""


class Exit(Exception):
    """Control leaves the statements being followed."""


def unknown(like: Node) -> Node:
    return Node("unknown", "", like.type)


def constant(node: Node, status: int = 0) -> int | None:
    """The value of a condition, where the status of the calls alone decides it."""
    if node.kind in ("status", "null"):
        return status if node.kind == "status" else 0
    if node.kind == "number":
        return int(node.value) if node.value.lstrip("-").isdigit() else None
    if node.kind in CALLS and node.value == "__builtin_expect":
        return constant(node.children[1], status)
    if node.kind not in ("cast", "unary", "binary"):
        return None
    values = [constant(child, status) for child in node.children]
    first, last = values[0], values[-1]
    if node.kind == "cast":
        return first if first in (0, 1) else None
    if node.value in ("&&", "||"):
        decisive = node.value == "||"
        if any(value is not None and bool(value) == decisive for value in values):
            return int(decisive)
        return None if None in values else int(not decisive)
    if first is None or last is None:
        return None
    if node.value in _COMPARISONS and min(first, last) >= 0:
        return int(_COMPARISONS[node.value](first, last))
    if node.kind == "binary" and node.value == "|":
        return first | last
    return int(not first) if node.value == "!" else None


class Execution:
    """Subclasses say what an enclave call means, and which other work may pass."""

    status = 0  # what every enclave call is taken to give

    def __init__(self, observer: Observer, recognise: Recogniser, routine: Routine) -> None:
        self.observer, self.recognise, self.routine = observer, recognise, routine
        self.memory = observer.memory(routine)
        self.values: dict[str, Node] = {}  # of the private variables that have changed
        self.guards: tuple[Node, ...] = ()  # all hold if control gets here
        self.seen = Effects()  # of the other work so far
        self.unordered = False  # C leaves open whether this comes after the last enclave call

    def cross(self, call: Call, written: Call) -> Node:
        """`call` has values for arguments, `written` their text. Gives the call's value."""
        raise NotImplementedError

    def meet(self, effects: Effects) -> None:
        """Other work, which is about to happen."""
        if effects.work:
            raise Stop(effects.complaint)

    def leave(self, jump: Node, value: Node | None) -> None:
        raise Exit

    def store(self, target: Node, value: Node) -> None:
        key = target.value
        if target.kind in ("variable", "declare") and self.memory.is_private(key):
            fits = sum(1 for _ in value.walk()) < _MAX_VALUE_NODES
            self.values[key] = converted(value, target.type) if fits else unknown(target)
            self.seen.writes.add(key)
        elif target.kind == "declare":
            self.values[key] = unknown(target)
        else:
            self.note(Effects(writes={self.memory.place(target) or "*"}))

    def note(self, effects: Effects) -> None:
        self.meet(effects)
        self.seen.reads |= effects.reads
        self.seen.writes |= effects.writes
        self.forget(effects.writes)

    def forget(self, places: set[str]) -> None:
        """These places were overwritten."""
        for place in places:
            if self.memory.is_private(place):
                self.values[place] = Node("unknown")

    def has_call(self, node: Node) -> bool:
        return any(n.kind in CALLS and self.recognise(n, self.routine) for n in node.walk())

    def run(self, statement: Node) -> None:
        kind, children = statement.kind, statement.children
        if kind in ("block", "declarations"):
            for child in children:
                self.run(child)
        elif kind == "declare":
            if self.routine.unusual.get(statement.value) or not is_local(statement.value):
                self.skip(statement)
                self.values[statement.value] = unknown(statement)
            else:
                self.store(
                    statement, self.evaluate(children[0]) if children else unknown(statement)
                )
        elif kind == "if":
            self.branch(self.evaluate(children[0]), *(self._runner(arm) for arm in children[1:]))
        elif kind in JUMPS:
            self.leave(statement, self.evaluate(children[0]) if children else None)
        elif kind in LOOPS or kind == "opaque":
            self.skip(statement)
        elif kind != "empty":
            self.evaluate(statement)

    def _runner(self, arm: Node) -> Callable[[], object]:
        def run() -> None:
            try:
                self.run(arm)
            except Stop:
                if self._always_exits(arm):
                    raise Exit from None
                raise

        return run

    def _always_exits(self, node: Node) -> bool:
        if node.kind == "block":
            return bool(node.children) and self._always_exits(node.children[-1])
        return node.kind in (*JUMPS, "final call") or node.value == "CXXThrowExpr"

    def skip(self, node: Node) -> None:
        """Passes over code as a whole."""
        effects = self.observer.of(node, self.routine)
        labels = any(part.value in ("LabelStmt", "CaseStmt", "DefaultStmt") for part in node.walk())
        if labels or node.has("return", "goto") or (node.kind == "opaque" and node.has(*JUMPS)):
            self.meet(effects)
            raise Stop("control can enter or leave between the calls")
        self.note(effects)
        self.values |= {n.value: unknown(n) for n in node.walk() if n.kind == "declare"}

    def branch(self, condition: Node, *arms: Callable[[], object]) -> None:
        decided = constant(condition, self.status)
        if decided is not None:
            arms[0 if decided else 1]()
            return
        values, guards, seen = self.values, self.guards, self.seen
        survivors, stop = [], None
        for arm, guard in zip(arms, (condition, negated(condition)), strict=True):
            self.values, self.guards = dict(values), (*guards, guard)
            self.seen = Effects(set(seen.reads), set(seen.writes))
            try:
                arm()
                survivors.append((self.values, self.guards, self.seen))
            except Exit:
                pass
            except Stop as reason:
                stop = reason
        if stop or not survivors:
            raise stop or Exit
        self.values, self.guards, self.seen = survivors[0]
        if len(survivors) == 2:
            others, other_guards, other_seen = survivors[1]
            if max(len(self.guards), len(other_guards)) > len(guards) + 1:
                raise Stop("control can leave between the calls")
            self.guards = guards
            self.seen.reads |= other_seen.reads
            self.seen.writes |= other_seen.writes
            for key in {*self.values, *others}:
                if self.values.get(key) is not others.get(key):
                    self.values[key] = Node("unknown")

    def substitute(self, node: Node) -> Node:
        """The value of an expression without side effects, over the values at the start."""
        if node.kind == "variable" and node.type.category != "array":
            known = self.values.get(node.value, node)
            return unknown(node) if known.kind == "unknown" else known
        if (node.kind, node.value) == ("unary", "&") or node.type.category == "array":
            inner = node.children[0] if node.kind == "unary" else node
            while inner.kind == "member" and inner.value.startswith("."):
                inner = inner.children[0]
            if inner.kind == "variable":
                return node
        return node.with_children(tuple(map(self.substitute, node.children)))

    def evaluate(self, node: Node) -> Node:
        kind, children = node.kind, node.children
        if kind in CALLS and (call := self.recognise(node, self.routine)):
            return self._enclave_call(call)
        if kind == "block":
            for child in children[:-1]:
                self.run(child)
            if children and children[-1].type.category != "void":
                return self.evaluate(children[-1])
            self.run(replace(node, children=children[-1:]))
            return unknown(node)
        if kind in WRITES and self.observer.of(children[0], self.routine).is_pure:
            return self._assignment(node)
        effects = self.observer.of(node, self.routine)
        if effects.is_pure:
            self.note(effects)
            return self._folded(self.substitute(node))
        if kind == "binary" and node.value == ",":
            self.evaluate(children[0])
            return self.evaluate(children[1])
        if kind == "choice" or (kind == "binary" and node.value in ("&&", "||")):
            return self._conditional(node)
        busy = [c for c in children if not self.observer.of(c, self.routine).is_pure]
        if kind in ("unary", "binary", "cast", *CALLS) and (len(busy) == 1 or self.has_call(node)):
            return self._operation(node, busy)
        self.skip(node)
        if kind == "final call":
            self.leave(node, None)
        return unknown(node)

    def _operation(self, node: Node, busy: list[Node]) -> Node:
        if not all(map(self.has_call, busy)) and len(busy) > 1:
            raise Stop("C leaves the order of the operands open")
        before = self.unordered
        self.unordered = before or len(busy) > 1
        parts = tuple(map(self.evaluate, node.children))
        self.unordered = before
        if node.kind not in CALLS or node.value == "__builtin_expect":
            return node.with_children(parts)
        rest = tuple(unknown(child) if child in busy else child for child in node.children)
        self.skip(replace(node, children=rest))
        if node.kind == "final call":
            self.leave(node, None)
        return unknown(node)

    def _folded(self, value: Node) -> Node:
        if (
            value.kind == "choice"
            and (decided := constant(value.children[0], self.status)) is not None
        ):
            return converted(self._folded(value.children[1 if decided else 2]), value.type)
        return value

    def _conditional(self, node: Node) -> Node:
        parts = [self.evaluate(node.children[0]), *map(unknown, node.children[1:])]

        def arm(index: int) -> Callable[[], object]:
            def run() -> None:
                if index:
                    parts[index] = self.evaluate(node.children[index])

            return run

        order = {"&&": (1, 0), "||": (0, 1), "": (1, 2)}[node.value]
        self.branch(parts[0], *map(arm, order))
        return self._folded(node.with_children(tuple(parts)))

    def _assignment(self, node: Node) -> Node:
        target, *rest = node.children
        value = self.evaluate(rest[0]) if rest else Node("number", "1", INT)
        old = unknown(target)
        if node.value != "=" or target.kind != "variable":
            old = self.evaluate(target)
        if node.value != "=":
            sign = node.value[:-1]
            value = Node(
                "cast", "", target.type, (Node("binary", sign, target.type, (old, value)),)
            )
        self.store(target, value)
        return old if node.kind == "postfix" else converted(value, target.type)

    def _enclave_call(self, call: Call) -> Node:
        for argument in call.node.children[1:]:
            if self.has_call(argument):
                raise Stop("one enclave call is an argument of another")
            if not (effects := self.observer.of(argument, self.routine)).is_pure:
                self.note(effects)
                call = replace(call, objection=call.objection or "an argument has side effects")
        return self.cross(call.mapped(self.substitute), call)
