"""Writes a run of calls as an EDL bundle.

The bundle has the first call's parameters and result, and then whatever the later calls need. So a
fix only renames the first call and adds arguments to it, also through any number of wrappers.
"""

import re
from dataclasses import dataclass, replace

from bundlegen.model.interface import Content, Copy, Direction, Function, Side, Variable
from bundlegen.model.types import CType, Extent, Kind, Sibling
from bundlegen.plan.frames import declaration
from bundlegen.suggest.effects import Observer
from bundlegen.suggest.execution import constant
from bundlegen.suggest.memory import ANYWHERE
from bundlegen.suggest.sequences import Step, is_written, shares_memory
from bundlegen.suggest.sources import Objection, spell, unique
from bundlegen.suggest.tree import CALLS, INT, Node, Routine, Type, is_local, name_of

_FROM_CALLS = ("result", "output")
_RESERVED = {"eid", "retval", "ms", "status"}
LEAK = "the host would see data of a branch that is not taken"


@dataclass(slots=True)
class Parameter:
    variable: Variable
    argument: Node | str  # what the caller passes: an expression, or a new variable's name


def attributes(variable: Variable) -> str:
    copy = variable.copy
    if not variable.is_pointer:
        return ""
    words = ["user_check"]
    if copy:
        words = [
            d.name.lower() for d in (Direction.IN, Direction.OUT) if d in copy.direction and d.name
        ]
        words += [copy.content.name.lower()] * (copy.content is not Content.BYTES)
        for word, extent in (("size", copy.size), ("count", copy.count)):
            if extent:
                words.append(
                    f"{word}={extent.name if isinstance(extent, Sibling) else extent.text}"
                )
    words += [flag for flag in ("isptr", "isary", "readonly") if getattr(variable, flag)]
    return f"[{', '.join(words)}] "


def bundle_name(names: list[str]) -> str:
    prefix = names[0].partition("_")[0] + "_"
    short = [name.removeprefix(prefix) for name in names]
    if len(set(names)) == 1:
        return f"{names[0]}_x{len(names)}"
    return "_".join([names[0], *short[1:]]) if len(names) < 4 else f"{names[0]}_to_{short[-1]}"


class Bundle:
    """Always gives some text; `objections` says whether that text is right."""

    def __init__(self, steps: list[Step], observer: Observer, routine: Routine) -> None:
        self.steps, self._observer, self._routine = steps, observer, routine
        self._memory = observer.memory(routine)
        self._source = observer.program.source(routine.file)
        self.first = steps[0].call.function
        self.objections = [step.objection for step in steps if step.objection]
        self.leaks = False
        self._shares_memory = any(shares_memory(step.call) for step in steps)
        self._taken = _RESERVED | {step.call.function.name for step in steps}
        self._taken |= {parameter.name for parameter in self.first.parameters}
        pairs = zip(self.first.parameters, steps[0].call.arguments, strict=True)
        self.parameters = [Parameter(*pair) for pair in pairs]
        self._results: dict[int, str] = {}
        self._passed = [[parameter.name for parameter in self.first.parameters]]
        self._conditions: list[list[str]] = [[]]
        self._stores: list[list[str]] = [[] for _ in steps]
        self._written = [self._destination(steps[0])]  # where results go
        for step in steps:
            self._check_function(step.call.function)
        for parameter in self.parameters:
            self._check_results_apart(parameter.variable, parameter.argument)
        for step in steps[1:]:
            guards = enumerate(step.guards)
            self._conditions.append([self._term(g, step, n > 0, is_test=True) for n, g in guards])
            self._passed.append(self._arguments(step))
            if observer.disturbs(step.call.function, step.host.reads, step.host.writes):
                self.objections.append("a call back from the other side may use the same variables")
            if self._shares_memory and any(
                map(self._is_reachable, step.host.reads | step.host.writes)
            ):
                self.objections.append(
                    "the other side may hold a pointer to what is used between the calls"
                )
            self._written.append(self._destination(step))

    @property
    def extras(self) -> list[Parameter]:
        return self.parameters[len(self.first.parameters) :]

    def text(self, name: str) -> str:
        returned = None if self.first.result.is_void else self._result(0)
        functions = [step.call.function for step in self.steps]
        lines = [
            f"{functions[n].result.qualified(False).declare(r)};" for n, r in self._results.items()
        ]
        nest: list[str] = []
        for index, (function, conditions) in enumerate(
            zip(functions, self._conditions, strict=True)
        ):
            while nest != conditions[: len(nest)]:
                nest.pop()
                lines.append("    " * len(nest) + "}")
            for condition in conditions[len(nest) :]:
                lines.append("    " * len(nest) + f"if ({condition}) {{")
                nest.append(condition)
            target = f"{self._results[index]} = " if index in self._results else ""
            call = f"{target}{function.name}({', '.join(self._passed[index])});"
            lines += ["    " * len(nest) + line for line in (call, *self._stores[index])]
        lines += ["    " * depth + "}" for depth in reversed(range(len(nest)))]
        lines += [f"return {returned};"] if returned else []
        declared = [attributes(p.variable) + declaration(p.variable) for p in self.parameters]
        head = f"bundle {self.first.result.declare(name)}("
        separator = ", " if len(head + ", ".join(declared)) < 90 else ",\n        "
        body = "".join(f"    {line}\n" for line in lines)
        return f"{head}{separator.join(declared) or 'void'}) {{\n{body}}};"

    def can_deliver_early(self, index: int) -> bool:
        """Whether nobody could tell if this step's result arrived with the first call."""
        step = self.steps[index]
        pointer, place = step.call.destination, self._written[index]
        if pointer is None or pointer.target is None or pointer.has("unknown", *_FROM_CALLS):
            return False
        if step.guards and self.first.side is Side.UNTRUSTED:
            return False
        buffers = [self._place(p.argument) for p in self.parameters if p.variable.is_pointer]
        others = [*step.host.reads, *step.host.writes, *self._written[:index], *buffers]
        return not (
            self._memory.overlap([place], others)
            or self._why_not_early(pointer, step, bool(step.guards))
        )

    def deliver(self, index: int, ctype: CType, argument: Node | str, value: Node | None) -> None:
        """Hands back `value`, or the step's result. A step that is not run changes nothing."""
        step = self.steps[index]
        text = self._term(value, step, False) if value else self._result(index)
        keeps = step.guards and not isinstance(argument, str)
        copy = Copy(Direction.IN | Direction.OUT if keeps else Direction.OUT)
        name = unique(f"{step.call.function.name}_out", self._taken)
        variable = Variable(name, ctype.qualified(False).pointer(), self.first.span, copy=copy)
        self.parameters.append(Parameter(variable, argument))
        self._stores[index].append(f"*{name} = {text};")

    def _is_reachable(self, place: str) -> bool:
        return not self._memory.is_private(place) and (is_local(place) or place == ANYWHERE)

    def _destination(self, step: Step) -> str | None:
        return self._place(step.written.destination)

    def _place(self, pointer: Node | str | None) -> str | None:
        return self._memory.pointee(pointer) if isinstance(pointer, Node) else None

    def _result(self, index: int) -> str:
        if index not in self._results:
            name = f"{self.steps[index].call.function.name}_result"
            self._results[index] = unique(name, self._taken)
        return self._results[index]

    def _check_function(self, function: Function) -> None:
        types = self._observer.program.interface.types
        deep = {item.name for item in types if getattr(item, "is_deep", False)}
        for parameter in function.parameters:
            if parameter.copy and parameter.copy.length:
                self.objections.append(f"`{function.name}` copies back only part of a buffer")
            if parameter.type.base.split()[-1] in deep:
                self.objections.append(f"`{function.name}` takes a deep-copied struct")

    def _check_results_apart(self, parameter: Variable, argument: Node | str) -> None:
        if parameter.is_pointer and self._memory.overlap([self._place(argument)], self._written):
            self.objections.append(f"`{parameter.name}` may overlap the place of a result")

    def _why_not_early(self, node: Node, step: Step, is_conditional: bool) -> str | None:
        """Why an expression cannot be worked out at the first call."""
        parts = list(node.walk())
        effects = self._observer.of(node, self._routine)
        if node.has("unknown", "opaque", "shared", *_FROM_CALLS) or not effects.is_pure:
            return "an argument or a condition is worked out between the calls"
        hidden = {name_of(key) for key in step.declared}
        for key in sorted(node.variables):
            if name_of(key) in hidden:
                return f"`{name_of(key)}` is declared after the first call"
            if not is_local(key) and key not in self._routine.body.variables:
                return f"the caller may not see `{name_of(key)}`, which a wrapper passes"
        # A private variable here stands for its value at the first call; an array does not.
        arrays = {p.value for p in parts if p.kind == "variable" and p.type.category == "array"}
        reads = {p for p in effects.reads if p in arrays or not self._memory.is_private(p)}
        earlier = (s.call.function for s in self.steps if s is not step)
        if self._memory.overlap(reads, step.outputs | step.host.writes) or any(
            self._observer.disturbs(function, reads, set()) for function in earlier
        ):
            return "an argument or a condition reads memory that may change after the first call"
        if self._shares_memory and any(map(self._is_reachable, reads)):
            return "the other side may hold a pointer to an argument"
        if is_conditional and any(map(_may_fault, parts)):
            return "an argument may be valid only in its branch"
        return None

    def _input(self, node: Node, template: Variable, step: Step, is_conditional: bool) -> str:
        """A parameter for a value that the caller knows from the start."""
        if reason := self._why_not_early(node, step, is_conditional):
            self.objections.append(reason)
        copies = [p.variable.copy for p in self.parameters if p.variable.copy]
        sizes = {e.name for c in copies for e in (c.size, c.count) if isinstance(e, Sibling)}
        for known in self.parameters:
            if node.kind == "number" and known.variable.name not in sizes:
                continue  # equal by chance
            same = isinstance(known.argument, Node) and known.argument.shape == node.shape
            if same and not known.variable.copy and known.variable.type == template.type:
                return known.variable.name
        return self._add(node, template, is_conditional)

    def _add(self, node: Node, template: Variable, is_conditional: bool) -> str:
        is_secret = node.variables or node.has("string")
        if is_conditional and is_secret and self.first.side is Side.UNTRUSTED:
            self.leaks = True
            self.objections.insert(0, LEAK)
        variable = replace(template, name=unique(template.name, self._taken))
        self.parameters.append(Parameter(variable, node))
        return variable.name

    def _term(self, node: Node, step: Step, is_conditional: bool, is_test: bool = False) -> str:
        """EDL text for an expression over results, whose other parts become parameters."""
        late = {
            part
            for whole in node.walk()
            if whole.kind == "choice" or whole.value in ("&&", "||")
            for child in whole.children[1:]
            for part in child.walk()
        }
        tests = {node} if is_test else set()
        tests |= {c for w in node.walk() if w.value in ("&&", "||", "!") for c in w.children}

        def known(part: Node) -> str | None:
            if part.kind == "result":
                return self._result(int(part.value))
            if part.kind == "output":
                index, position = map(int, part.value.split("."))
                return f"*{self._passed[index][position]}"
            if part.has(*_FROM_CALLS):
                if part.kind in (*CALLS, "index") or part.value[:2] == "->" or _is_star(part):
                    raise Objection("the host works on a result between the calls")
                return None
            if part.has("status") and (value := constant(part)) is not None:
                return str(value)
            text = self._source.text(part.begin, part.end) if part.begin >= 0 else "0"
            if part.kind == "null" or (part.kind == "number" and re.fullmatch(r"-?\d+", text)):
                return spell(replace(part, type=_plain(part.type)), lambda _: None)
            if part.value == "!" and part.kind == "unary":
                return None
            if not part.type.is_number and part not in tests:
                raise Objection("a condition compares a result with a pointer")
            value_node = (
                part if part.type.is_number else Node("binary", "!=", INT, (part, Node("null")))
            )
            name = (
                name_of(part.value)
                if part.kind == "variable"
                else "condition"
                if part in tests
                else "value"
            )
            base = _plain(value_node.type).canonical
            template = Variable(
                re.sub(r"\W+", "_", name), CType(base, Kind.INTEGER), self.first.span
            )
            return self._input(value_node, template, step, is_conditional or part in late)

        try:
            return spell(node, known)
        except Objection as reason:
            self.objections.append(str(reason))
            return "..."

    def _arguments(self, step: Step) -> list[str]:
        pairs = list(zip(step.call.function.parameters, step.call.arguments, strict=True))
        passed: dict[str, str] = {}
        for parameter, node in pairs:
            if parameter.copy:
                continue
            if node.has(*_FROM_CALLS):
                passed[parameter.name] = self._term(node, step, bool(step.guards))
                continue
            passed[parameter.name] = self._input(node, parameter, step, bool(step.guards))
            if parameter.is_pointer:
                self._check_buffer(parameter, node, step)
        for parameter, node in pairs:
            if parameter.copy:
                passed[parameter.name] = self._buffer(parameter, node, step, passed)
        return [passed[parameter.name] for parameter, _ in pairs]

    def _buffer(self, parameter: Variable, node: Node, step: Step, passed: dict[str, str]) -> str:
        def extent(old: Extent | None) -> Extent | None:
            if not isinstance(old, Sibling):
                return old
            if passed[old.name] not in (known.variable.name for known in self.parameters):
                self.objections.append(f"the size of `{parameter.name}` comes from an earlier call")
            return Sibling(passed[old.name])

        assert parameter.copy
        copy = replace(
            parameter.copy, size=extent(parameter.copy.size), count=extent(parameter.copy.count)
        )
        if reason := self._why_not_early(node, step, bool(step.guards)):
            self.objections.append(reason)
        if step.guards and Direction.OUT in copy.direction:
            copy = replace(copy, direction=Direction.IN | Direction.OUT)
        wanted = replace(parameter, copy=copy)
        shared = next((p for p in self.parameters if _can_share(p, wanted, node)), None)
        self._check_buffer(wanted, node, step, shared)
        if shared and shared.variable.copy:
            direction = shared.variable.copy.direction | (copy.direction & Direction.OUT)
            shared.variable = replace(
                shared.variable, copy=replace(shared.variable.copy, direction=direction)
            )
            return shared.variable.name
        if step.guards and not self._is_whole(node, copy):
            self.objections.append(f"`{parameter.name}` may be valid only in its branch")
        return self._add(node, wanted, bool(step.guards))

    def _is_whole(self, pointer: Node, copy: Copy) -> bool:
        """Whether copying it cannot go wrong even where the source does not."""
        pointer = pointer.uncast
        if pointer.kind in ("string", "null"):
            return not isinstance(copy.size or copy.count, Sibling)
        sizes = [e.name for e in (copy.size, copy.count) if isinstance(e, Sibling)]
        given = [p.argument for p in self.parameters if p.variable.name in sizes]
        is_fixed = all(isinstance(n, Node) and n.uncast.kind == "number" for n in given)
        is_object = pointer.target is not None or pointer.type.category == "array"
        return is_object and is_fixed and copy.content is Content.BYTES

    def _check_buffer(
        self, parameter: Variable, node: Node, step: Step, shared: Parameter | None = None
    ) -> None:
        place, writes = self._place(node), is_written(parameter)
        self._check_results_apart(parameter, node)
        if self._memory.overlap([place], step.host.writes | (step.host.reads if writes else set())):
            self.objections.append(f"the code between the calls may use `{parameter.name}`")
        if place and self._observer.disturbs(self.first, {place}, {place} if writes else set()):
            self.objections.append(f"a call back from the other side may use `{parameter.name}`")
        for other in self.parameters:
            variable = other.variable
            if other is shared or not variable.is_pointer or not (variable.copy or parameter.copy):
                continue
            if (writes or is_written(variable)) and self._memory.overlap(
                [place], [self._place(other.argument)]
            ):
                self.objections.append(f"`{parameter.name}` may overlap another buffer")


def _can_share(known: Parameter, wanted: Variable, node: Node) -> bool:
    old, new = known.variable.copy, wanted.copy
    if not (old and new and isinstance(known.argument, Node)):
        return False
    if known.argument.uncast.shape != node.uncast.shape:
        return False
    is_const = known.variable.type.const[0] or known.variable.readonly
    layouts = [
        (v.type.base, v.type.pointers, v.dimensions, replace(c, direction=Direction.IN))
        for v, c in ((known.variable, old), (wanted, new))
    ]
    return layouts[0] == layouts[1] and not (is_const and not wanted.type.const[0])


def _is_star(node: Node) -> bool:
    return (node.kind, node.value) == ("unary", "*")


def _may_fault(node: Node) -> bool:
    is_indirect = node.kind in (*CALLS, "index") or node.value[:2] == "->" or _is_star(node)
    return is_indirect or (node.kind == "binary" and node.value in ("/", "%"))


def _plain(type: Type) -> Type:
    """A type that any EDL file knows."""
    return INT if type.category == "enum" or type.canonical in ("bool", "_Bool") else type
