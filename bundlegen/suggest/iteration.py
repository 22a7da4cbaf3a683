"""What one round of a loop does, and how the loop counts."""

from dataclasses import dataclass

from bundlegen.suggest.calls import Calls
from bundlegen.suggest.effects import Effects
from bundlegen.suggest.execution import Call, Execution, Exit, Stop, constant
from bundlegen.suggest.rewrite import Scope
from bundlegen.suggest.sequences import is_written
from bundlegen.suggest.tree import Node, Type, name_of, statements_of

NOT_COUNTING = "the loop does not count up by one; gather the arguments in an array"


@dataclass(frozen=True, slots=True)
class Counting:
    """`for (counter = start; counter < end; counter++)`, or the same with `while`."""

    counter: str
    type: Type
    start: Node | None  # None for wherever the counter stands
    end: Node
    step: Node


def counting(loop: Node) -> Counting | None:
    start = None
    if loop.kind == "while" and statements_of(loop.children[1]):
        test, step = loop.children[0], statements_of(loop.children[1])[-1]
    elif loop.kind == "for":
        first, test, step, _ = loop.children
    else:
        return None
    by_one = step.value == "++" or (step.value == "+=" and constant(step.children[1]) == 1)
    if not (by_one and test.kind == "binary" and test.value in ("<", "<=")):
        return None
    counter, end = test.children
    if counter.kind != "variable" or counter.value != step.children[0].value:
        return None
    if loop.kind == "for" and not (start := _initial(first, counter.value)):
        return None
    if test.value == "<=":
        end = Node("binary", "+", end.type, (end, Node("number", "1")))
    is_integer = counter.type.category == "integer" and end.type.category in ("integer", "enum")
    return Counting(counter.value, counter.type, start, end, step) if is_integer else None


def _initial(first: Node, counter: str) -> Node | None:
    if first.kind == "declarations" and len(first.children) == 1:
        declared = first.children[0]
        return declared.children[0] if declared.value == counter and declared.children else None
    is_assignment = (first.kind, first.value) == ("assign", "=")
    return first.children[1] if is_assignment and first.children[0].value == counter else None


class Iteration(Execution):
    """One round of a loop in which every call succeeds."""

    def __init__(self, calls: Calls, scope: Scope, loop: Node) -> None:
        super().__init__(scope.observer, calls.recognise, scope.routine)
        self.calls: list[Call] = []
        self.other_work: str | None = None
        self.objection: str | None = None
        self.only_retries = False  # success ends it
        self.stored: Node | None = None  # where an assignment puts the result
        range_ = counting(loop)
        body = loop.children[0 if loop.kind == "do" else -1]
        try:
            for part in loop.children[loop.kind in ("for", "each") :]:
                if part is body:
                    for statement in statements_of(body):
                        if not (range_ and statement is range_.step):
                            self.run(statement)
                elif self.has_call(part):
                    self.objection = "a call decides whether the loop goes on"
                elif (effects := self.observer.of(part, self.routine)).work:
                    self.meet(effects)
            if loop.kind in ("while", "do"):
                test = loop.children[loop.kind == "do"]
                self.only_retries = constant(self.substitute(test)) == 0
        except Stop as reason:
            self.objection = str(reason)
        except Exit:
            pass
        inner = {node.value for node in loop.walk() if node.kind == "declare"}
        self.outer = {key: value for key, value in self.values.items() if key not in inner}
        steering = {key for part in loop.children if part is not body for key in part.variables}
        for key, value in self.outer.items():
            if value.kind == "result" or constant(value) is not None or key not in self.seen.writes:
                continue
            if key in steering:
                self.objection = self.objection or NOT_COUNTING
            else:
                self._mix(f"the loop also works out `{name_of(key)}`")

    def _mix(self, work: str) -> None:
        self.other_work = self.other_work or work

    def meet(self, effects: Effects) -> None:
        if effects.work:
            self._mix(f"the loop also does other work: {effects.complaint}")
        elif effects.writes:
            self._mix("the loop also writes to memory")

    def store(self, target: Node, value: Node) -> None:
        is_result = value.kind == "result" and value.type.canonical == target.type.canonical
        if is_result and target.kind in ("index", "member") and not (self.stored or self.guards):
            self.stored = Node("unary", "&", children=(self.substitute(target),))
        else:
            super().store(target, value)

    def leave(self, jump: Node, value: Node | None) -> None:
        self.only_retries = (
            jump.kind in ("break", "return") and not self.guards and bool(self.calls)
        )
        self.objection = self.objection or "the loop can skip a call or end early"
        raise Exit

    def cross(self, call: Call, written: Call) -> Node:
        self.calls.append(call)
        if self.guards:
            self.objection = self.objection or "the call is made only in some rounds"
        if call.blocks:
            self._mix(call.objection or "")
        pairs = zip(call.function.parameters, written.arguments, strict=True)
        pointers = [node for parameter, node in pairs if is_written(parameter)]
        self.forget({place for node in pointers if (place := self.memory.pointee(node))})
        target = written.destination and written.destination.target
        if target and target.kind == "variable" and self.memory.is_private(target.value):
            self.values[target.value] = Node("result", "", target.type)
        return call.value
