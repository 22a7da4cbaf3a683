"""Recognises enclave calls, also behind wrappers."""

import contextlib
from dataclasses import replace

from bundlegen.model.interface import Function, Side
from bundlegen.suggest.effects import Effects, Observer
from bundlegen.suggest.execution import (
    ABORTS,
    IGNORES,
    REPORTS,
    Call,
    Execution,
    Exit,
    Recogniser,
    Stop,
    unknown,
)
from bundlegen.suggest.library import Work
from bundlegen.suggest.results import Site
from bundlegen.suggest.tree import (
    CALLS,
    INT,
    POINTER,
    Node,
    Routine,
    converted,
    is_local,
    statements_of,
)

_MAX_STATEMENTS = 16
_MAX_DEPTH = 8


class Calls:
    def __init__(self, observer: Observer) -> None:
        self.observer, self.program = observer, observer.program
        self._wrappers: dict[Routine, Call | None] = {}
        self._calls: dict[Node, Call | None] = {}
        self._depth = 0

    def recognise(self, node: Node, routine: Routine) -> Call | None:
        if node not in self._calls:
            callee = self.program.callee(node.value, routine)
            found = None
            if isinstance(callee, Function):
                found = _direct(node, callee)
            elif callee in self.program.crossing and callee and (inner := self._wrapper(callee)):
                found = _through(node, callee, inner)
            self._calls[node] = found
        return self._calls[node]

    def within(self, node: Node, routine: Routine) -> list[Call]:
        found = (self.recognise(part, routine) for part in node.walk() if part.kind in CALLS)
        return list(filter(None, found))

    def site(self, call: Call, routine: Routine) -> Site:
        span = self.program.source(routine.file).span_of(call.node)
        return Site(call.function.name, span, tuple(wrapper.name for wrapper, _ in call.chain))

    def _wrapper(self, routine: Routine) -> Call | None:
        if routine not in self._wrappers and self._depth < _MAX_DEPTH:
            self._wrappers[routine] = None  # what a recursive call finds
            self._depth += 1
            self._wrappers[routine] = self._summarise(routine)
            self._depth -= 1
        return self._wrappers.get(routine)

    def _is_setup(self, statement: Node, routine: Routine, depth: int = 0) -> bool:
        """`if (!ready) start();` where `start` sets `ready`, or a call of just that."""
        statement = statement.uncast
        if statement.kind in CALLS and len(statement.children) == 1 and depth < 2:
            callee = self.program.callee(statement.value, routine)
            if not isinstance(callee, Routine) or not (body := statements_of(callee.body)):
                return False
            if len(body) == 1:
                return self._is_setup(body[0], callee, depth + 1)
            leaves = body[0].kind == "if" and statements_of(body[0].children[1])[:1]
            is_early = leaves and leaves[0].kind == "return"
            return bool(is_early) and self._settles(body[0].children[0], callee.body, callee)
        if statement.kind in CALLS:
            return statement.value == "pthread_once"
        if statement.kind != "if" or statement.children[2].kind != "empty":
            return False
        if statement.variables & set(routine.parameters):
            return False
        return self._settles(statement.children[0], statement, routine)

    def _settles(self, condition: Node, work: Node, routine: Routine) -> bool:
        """Whether `work` switches for good the flag that `condition` tests."""
        tested = condition.children[0] if condition.value == "&&" else condition
        flags = {key for key in tested.variables if not is_local(key)}
        is_flag = all(
            part.kind in ("variable", "null") or part.value in ("!", "==", "!=", "0")
            for part in tested.walk()
        )
        return is_flag and bool(flags & self.observer.of(work, routine).writes)

    def _summarise(self, routine: Routine) -> Call | None:
        body = statements_of(routine.body)
        if len(body) > _MAX_STATEMENTS or routine.name == "main":
            return None
        setups = [statement for statement in body[:-1] if self._is_setup(statement, routine)]
        rest = [statement for statement in body if statement not in setups]
        calls = [call for statement in rest for call in self.within(statement, routine)]
        if len(calls) != 1 or calls[0].node.kind == "repeated call":
            return None
        good, bad = (_Wrapper(self.observer, self.recognise, routine, s, rest) for s in (0, 1))
        call = good.call
        if call is None:
            return None
        if any(setup.place > call.node.place for setup in setups):
            good.object("changes state after the call", blocks=True)
        destination = call.destination
        if destination and destination.target and is_local(destination.target.value):
            destination = None
        handling = ABORTS if bad.aborts else REPORTS if bad.objection else IGNORES
        call = replace(call, destination=good.destination or destination)
        summary = call.mapped(good.exported)
        return replace(
            summary,
            value=good.exported(good.value),
            fallback=bad.value if bad.value.uncast.kind in ("number", "null", "status") else None,
            on_failure=max(call.on_failure, handling),
            chain=((routine, call.node), *call.chain),
            setups=(*((routine, setup) for setup in setups), *call.setups),
            objection=call.objection or good.objection,
            blocks=call.blocks or good.blocks,
        )


class _Goto(Exception):
    """A jump to the wrapper's one label."""


class _Wrapper(Execution):
    """One way through a wrapper: that of success, or that of failure."""

    def __init__(
        self,
        observer: Observer,
        recognise: Recogniser,
        routine: Routine,
        status: int,
        body: list[Node],
    ) -> None:
        super().__init__(observer, recognise, routine)
        self.status = status
        self.call: Call | None = None
        self.destination: Node | None = None
        self.value = Node("unknown", "", routine.result)
        self.objection: str | None = None
        self.blocks = self.aborts = False
        labels = [node for node in routine.body.walk() if node.value == "LabelStmt"]
        self._has_exit_label = len(labels) == 1 and labels[0] in body
        cut = body.index(labels[0]) if self._has_exit_label else len(body)
        try:
            with contextlib.suppress(_Goto):
                for statement in body[:cut]:
                    self.run(statement)
            self._has_exit_label = False
            for statement in body[cut:]:
                self.run(statement.children[0] if statement in labels else statement)
        except Stop as reason:
            self.object(f"is too involved: {reason}", blocks=True)
        except Exit:
            pass

    def _always_exits(self, node: Node) -> bool:
        return False  # what is not understood counts here, wherever it leads

    def object(self, what: str, blocks: bool = False) -> None:
        self.objection = self.objection or f"the wrapper `{self.routine.name}` {what}"
        self.blocks |= blocks

    def exported(self, node: Node) -> Node:
        """Callers know nothing of its locals."""
        own = {key for key in node.variables if is_local(key)} - {*self.routine.parameters, "this#"}
        takes_address = node.target and node.target.value in self.routine.parameters
        return unknown(node) if own or takes_address else node

    def meet(self, effects: Effects) -> None:
        if set(effects.work) - {Work.OUTPUT}:
            self.object(f"does more than call: {effects.complaint}", blocks=True)
        elif effects.work:
            self.object("logs each call")
        elif any(place.startswith("*") or not is_local(place) for place in effects.writes):
            self.object("changes other state")

    def store(self, target: Node, value: Node) -> None:
        is_output = (target.kind, target.value) == ("unary", "*") and value.kind == "result"
        if is_output and not self.guards and target.type.canonical == value.type.canonical:
            self.destination = self.substitute(target.children[0])
        else:
            super().store(target, value)

    def leave(self, jump: Node, value: Node | None) -> None:
        if jump.kind == "goto" and self._has_exit_label and not self.guards:
            raise _Goto
        if jump.kind == "goto":
            raise Stop("it uses `goto`")
        if self.guards:
            self.object("returns in several ways")
        elif value:
            self.value = converted(value, self.routine.result)
        self.aborts = jump.kind == "final call" and not self.guards
        raise Exit

    def cross(self, call: Call, written: Call) -> Node:
        if self.guards:
            self.object("does not always make the call")
        self.call = call
        target = call.destination and call.destination.target
        if target and is_local(target.value) and not self.status:
            self.values[target.value] = Node("result", "", target.type)
        for argument in call.arguments:
            if (place := self.memory.pointee(argument)) and argument.type.element:
                self.forget({place})
        if not self.status:
            return call.value
        self.aborts = call.on_failure == ABORTS
        if self.aborts:
            raise Exit
        return call.fallback or unknown(call.node)


def _direct(node: Node, function: Function) -> Call | None:
    arguments = list(node.children[1:])
    is_ecall, has_result = function.side is Side.TRUSTED, not function.result.is_void
    if len(arguments) != is_ecall + has_result + len(function.parameters):
        return None
    eid = arguments.pop(0) if is_ecall else None
    destination = arguments.pop(0) if has_result else None
    if destination and destination.uncast.kind == "null":
        destination = None
    status = Node("status", "", node.type)
    return Call(node, function, eid, destination, tuple(arguments), status, status)


def _through(node: Node, wrapper: Routine, inner: Call) -> Call | None:
    receiver, *arguments = node.children
    if len(arguments) != len(wrapper.parameters):
        return None
    pairs = zip(wrapper.parameters.items(), arguments, strict=True)
    bound = {key: converted(argument, type) for (key, type), argument in pairs}
    is_object = receiver.kind == "bind"
    bound["this#"] = Node("unary", "&", POINTER, receiver.children) if is_object else receiver

    def swap(part: Node) -> Node | None:
        value = bound.get(part.value) if part.kind == "variable" else None
        return value.children[0] if value and value.kind == "bind" else value

    call = inner.mapped(lambda part: part.transplanted(swap))
    if call.destination and call.destination.uncast.kind == "null":
        call = replace(call, destination=None)
    value = (
        inner.value.transplanted(swap) if node.type.category != "void" else Node("null", "", INT)
    )
    return replace(call, node=node, value=value)
