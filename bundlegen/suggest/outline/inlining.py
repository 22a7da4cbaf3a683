"""Rewrites host statements into inlined code, for the case that every ecall succeeds.

Helpers and wrappers are replaced by their bodies. Statuses become constants, so the code that
handles a failure drops out. Whatever has no rule here raises CannotOutline.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations, count

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Crossing
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.program import Stub
from bundlegen.suggest.analysis.stubs import is_null, pointee
from bundlegen.suggest.frontend.units import Definition
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.code import CannotOutline, StubCall, assignment, block
from bundlegen.suggest.outline.jumps import Leave, without_jumps
from bundlegen.suggest.outline.known import Known, Status, after_write, joined
from bundlegen.suggest.outline.operands import are_independent, as_one_value, scalar_parts

MAX_DEPTH = 8
MAX_STEPS = 6000
_MAX_TREE_BYTES = 40000  # as the clang pass prints it: some two hundred lines of C
_LOCAL_TYPE = re.compile(r"\b(typedef|using|(enum|struct|union)[\w\s]*\{)")
_NOTHING = ir.Constant(ir.VOID, 0)
_Lowered = tuple[list[ir.Statement], ir.Expression]


@dataclass
class _Frame:
    number: int
    definition: Definition
    call: ir.Call | None = None
    result: ir.Name | None = None
    declared: set[ir.Variable] = field(default_factory=set)


class Inliner:
    def __init__(self, function: AnalysedFunction) -> None:
        self.statements: list[ir.Statement] = []
        self.calls: list[Crossing] = []
        self.helpers: list[Definition] = []
        self.fatal_handlers: dict[int, ir.Call] = {}  # what ends the program if a call fails
        self.unordered_at: list[int] = []  # where it matters in which order operands are evaluated
        self.has_dropped_code = False  # other than what handles a failure
        self.known: Known = {}
        self._function = function
        self._frames = [_Frame(1, function.definition)]
        self._numbers = count(2)
        self._arrivals: dict[str, list[Known]] = {}  # of the jumps, by target
        self._loops: list[int] = []
        self._unchecked: tuple[int, list[ir.Statement]] | None = None  # the last call, and its list
        self._at = ir.Extent(-1, -1, False)
        self._steps_left = MAX_STEPS

    @property
    def has_open_jumps(self) -> bool:
        return bool(self._arrivals)

    # Statements

    def add(self, statement: ir.Statement) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise CannotOutline
        if isinstance(statement, ir.Label):
            self._arrive(f"{self._frames[-1].number} {statement.name}")
        elif self.known is not None:
            if len(self._frames) == 1:
                self._at = statement.at
            self._statement(statement)

    def _statement(self, statement: ir.Statement) -> None:
        frame = self._frames[-1]
        match statement:
            case ir.Evaluate(expression):
                self._discard(self._value(expression))
            case ir.Block(parts) | ir.Declarations(parts):
                for part in parts:
                    self.add(part)
            case ir.Declare(variable, value) if variable.storage is ir.Storage.LOCAL:
                frame.declared.add(variable)
                self.known = after_write(self.known, self._name(variable))
                if value:
                    self._initialise(self._name(variable), value)
            case ir.If():
                self._if(statement)
            case ir.Loop():
                self._loop(statement)
            case ir.Return(value) if frame.result:
                if value:
                    self._initialise(frame.result, value)
                self._jump(str(frame.number), Leave(str(frame.number)))
            case ir.Return(value):
                result = self._value(value) if value else _NOTHING
                if result.type.kind is ir.Kind.VOID:
                    self._discard(result)
                self._emit(ir.Return(None if result.type.kind is ir.Kind.VOID else result))
                self.known = self._unchecked = None
            case ir.Break() | ir.Continue() if self._loops:
                self._jump(f"{type(statement).__name__} {self._loops[-1]}", statement)
            case ir.Goto(label):
                self._jump(f"{frame.number} {label}", Leave(f"{frame.number} {label}"))
            case _:
                raise CannotOutline

    def _emit(self, statement: ir.Statement) -> None:
        self.statements.append(replace(statement, at=self._at))

    def _discard(self, value: ir.Expression) -> None:
        if code.has_effects(value):
            self._emit(ir.Evaluate(value))

    def _apart(self, work: Callable[[], ir.Expression | None]) -> _Lowered:
        """The statements that the work adds, kept out of the present list, and its value."""
        outer, self.statements = self.statements, []
        value = work()
        inner, self.statements = self.statements, outer
        return inner, value or _NOTHING

    def _jump(self, target: str, statement: ir.Statement) -> None:
        self._emit(statement)
        self._arrivals.setdefault(target, []).append(self.known)
        self.known = self._unchecked = None

    def _arrive(self, target: str) -> None:
        """Every jump to it must lie in the present list."""
        paths = self._arrivals.pop(target, [])
        jumps = [node for node in code.walk(self.statements) if isinstance(node, Leave)]
        if jumps.count(Leave(target)) != len(paths):
            raise CannotOutline
        flag = partial(self._temporary, "is_done", ir.INT)
        self.statements[:] = without_jumps(self.statements, target, flag)
        self.known = joined([self.known, *paths])

    def _if(self, node: ir.If) -> None:
        tested = _compared_with_zero(node.condition)
        value = self._value(tested)
        handler = _sole_call(node.then)
        is_checked = isinstance(value, Status) and self._unchecked
        if is_checked and handler and handler.never_returns and isinstance(value, Status):
            assert self._unchecked
            if self._unchecked[0] == value.call and self._unchecked[1] is self.statements:
                self.fatal_handlers[value.call] = handler
        if tested is not node.condition:
            value = _folded(ir.Binary(ir.INT, "!=", value, ir.Constant(value.type, 0)))
        condition = _as_condition(value)
        if isinstance(condition, ir.Constant):
            taken, dropped = (node.then, node.otherwise)[:: 1 if condition.value else -1]
            self.has_dropped_code |= bool(dropped) and not self._is_fatal(dropped)
            for part in code.parts_of(taken):
                self.add(part)
            return
        arms = [partial(self.add, arm or block([])) for arm in (node.then, node.otherwise)]
        (then, _), (otherwise, _) = self._either(*arms)
        self._emit(ir.If(condition, block(then), block(otherwise)))

    def _is_fatal(self, statement: ir.Statement | None) -> bool:
        return any(_sole_call(statement) is handler for handler in self.fatal_handlers.values())

    def _either(self, *arms: Callable[[], ir.Expression | None]) -> list[_Lowered]:
        start, at, ends, results = self.known, self._at, [], []
        for arm in arms:
            self.known = start
            results.append(self._apart(arm))
            ends.append(self.known)
        self.known, self._at = joined(ends), at
        return results

    def _loop(self, node: ir.Loop) -> None:
        at = self._at
        first, _ = self._apart(partial(self.add, node.start or block([])))
        start = first.pop() if first and code.as_assignment(first[-1]) else None
        self.statements += first
        if node.runs_once and not any(isinstance(n, ir.Break | ir.Continue) for n in node.walk()):
            self.add(node.body)
            return
        # What is known at the start is assumed for every round, until the rounds bear that out.
        calls, arrivals = len(self.calls), {k: list(v) for k, v in self._arrivals.items()}
        while True:
            assumed = self.known
            loop, repeating, leaving = self._round(node)
            self.known = joined([assumed, repeating])
            if self.known == assumed:
                break
            del self.calls[calls:]
            self.fatal_handlers = {n: h for n, h in self.fatal_handlers.items() if n < calls}
            self._arrivals = {target: list(paths) for target, paths in arrivals.items()}
        self.known, self._at, self._unchecked = leaving, at, None
        self._emit(replace(loop, start=start))

    def _round(self, node: ir.Loop) -> tuple[ir.Loop, Known, Known]:
        """The loop, what is known as a round ends, and what is known after the loop."""
        number = next(self._numbers)
        exits: list[Known] = []

        def test() -> ir.Expression:
            condition = _as_condition(self._value(node.condition or values.TRUE))
            is_constant = isinstance(condition, ir.Constant)
            if not (isinstance(condition, ir.Constant) and condition.value):
                exits.append(self.known)
                self.known = None if is_constant else self.known
            return condition

        before: list[ir.Statement] = []
        condition = values.TRUE
        if node.tests_first:
            before, condition = self._apart(test)
        self._loops.append(number)
        body, _ = self._apart(partial(self.add, node.body))
        self._loops.pop()
        continuing = self._arrivals.pop(f"Continue {number}", [])
        self.known = joined([self.known, *continuing])
        after: list[ir.Statement] = []
        step = None
        if self.known is not None and node.step:
            after, step = self._apart(partial(self._value, node.step))
        elif self.known is not None and not node.tests_first:
            after, condition = self._apart(test)
        if after and continuing:
            raise CannotOutline
        if before:
            before.append(ir.If(ir.Unary(ir.INT, "!", condition), block([ir.Break()]), None))
            condition = values.TRUE
        step = step if step and code.has_effects(step) else None
        loop = ir.Loop(None, condition, step, block([*before, *body, *after]), node.tests_first)
        return loop, self.known, joined([*exits, *self._arrivals.pop(f"Break {number}", [])])

    # Variables

    def _name(self, variable: ir.Variable) -> ir.Name:
        frame = self._frames[-1]
        if variable in frame.declared:
            own = replace(variable, storage=ir.Storage.LOCAL, escapes=False, frame=frame.number)
            return ir.Name(variable.type, own)
        if frame.call and variable.storage is not ir.Storage.GLOBAL:
            raise CannotOutline  # a helper's static
        escapes = self._function.side.escapes.of_variable(variable, frame.definition)
        return ir.Name(variable.type, replace(variable, escapes=escapes))

    def _temporary(self, name: str, ctype: ir.Type) -> ir.Name:
        number = next(self._numbers)
        variable = ir.Variable(ir.Storage.LOCAL, name, name, ctype, escapes=False, frame=number)
        return ir.Name(ctype, variable)

    def _initialise(self, name: ir.Name, node: ir.Expression) -> None:
        if isinstance(node, ir.Aggregate):
            parts = list(scalar_parts(name, node, self._frames[-1].definition.unit))
            given = self._unordered([part for _, part in parts])
            for (place, _), value in zip(parts, given, strict=True):
                self._discard(self._assign(place, value))
        else:
            self._discard(self._assign(name, self._value(node)))

    def _assign(
        self, place: ir.Expression, value: ir.Expression, is_parameter: bool = False
    ) -> ir.Expression:
        self.known = after_write(self.known, place)
        is_private = isinstance(place, ir.Name) and place.variable.storage is ir.Storage.LOCAL
        is_wanted = value.type.kind is ir.Kind.POINTER or (is_parameter and _is_plain(value))
        if not (is_private and isinstance(place, ir.Name) and not place.variable.escapes):
            return ir.Assign(place.type, place, value)
        is_stable = not code.has_effects(value) and place.variable not in values.variables_in(value)
        is_small = values.bounded(value) is value and value.type.is_scalar
        if isinstance(value, ir.Constant) or (is_wanted and is_stable and is_small):
            self._emit(assignment(place, value))
            self.known = self.known if self.known is None else {**self.known, place.variable: value}
            return value
        return ir.Assign(place.type, place, value)

    # Expressions

    def _value(self, node: ir.Expression) -> ir.Expression:
        """An expression for it, which holds after the statements that this adds."""
        self._steps_left -= 1
        match node:
            case ir.Constant() if node.text and not self._keeps_meaning(node.text):
                return ir.Constant(node.type, node.value)
            case ir.Constant() | ir.Literal() | ir.String():
                return node
            case ir.Name(_, variable):
                return self._name(variable)
            case ir.Member(_, holder) | ir.Accessor(_, holder):
                return replace(node, holder=self._place(holder))
            case ir.Element(ctype, pointer, None):
                address = self._value(pointer)
                is_exact = isinstance(address, ir.Address) and address.place.type == ctype
                return pointee(address) if is_exact else ir.Element(ctype, address, None)
            case ir.Element(ctype, pointer, index) if index:
                return ir.Element(ctype, *self._unordered([pointer, index]))
            case ir.Load(_, ir.Assign() | ir.Update() as update):
                return self._value(update)
            case ir.Load(ctype, place):
                target = self._place(place)
                held = (self.known or {}).get(target.variable) if type(target) is ir.Name else None
                return held or ir.Load(ctype, target)
            case ir.Address(ctype, place):
                match self._place(place):
                    case ir.Element(element, pointer, None) if element == ctype.element:
                        return pointer
                    case target:
                        return ir.Address(ctype, target)
            case ir.Cast(ctype, operand) if ctype.kind is ir.Kind.VOID:
                self._discard(self._value(operand))
                return _NOTHING
            case ir.Cast(ctype, operand):
                return values.convert(self._value(operand), ctype)
            case ir.Unary(_, symbol, operand):
                value = self._value(operand)
                return _folded(
                    replace(node, operand=_as_condition(value) if symbol == "!" else value)
                )
            case ir.Binary(_, "&&", left, right):
                return self._choice(ir.Choice(ir.INT, left, _truth(right), values.FALSE))
            case ir.Binary(_, "||", left, right):
                return self._choice(ir.Choice(ir.INT, left, values.TRUE, _truth(right)))
            case ir.Binary(ctype, symbol, left, right):
                return _folded(ir.Binary(ctype, symbol, *self._unordered([left, right])))
            case ir.Choice():
                return self._choice(node)
            case ir.Assign(_, place, value) if not isinstance(place, ir.Assign | ir.Update):
                target, given = self._unordered([place, value])
                return self._assign(target, given)
            case ir.Update(_, place, _, operand) if not isinstance(place, ir.Assign | ir.Update):
                target, *rest = self._unordered([place, *filter(None, [operand])])
                if any(code.root_of(target) == code.root_of(p) for p in code.places_written(rest)):
                    raise CannotOutline
                self.known = after_write(self.known, target)
                return replace(node, place=target, operand=rest[0] if rest else None)
            case ir.Comma(_, first, second):
                self._discard(self._value(first))
                return self._value(second)
            case ir.Aggregate(ctype):
                whole = self._temporary("value", ctype)
                self._initialise(whole, node)
                return ir.Load(ctype, whole)
            case ir.BlockValue(_, ir.Block((*first, ir.Evaluate(last)))):
                if any(
                    isinstance(n, ir.Break | ir.Continue | ir.Goto | ir.Return) for n in node.walk()
                ):
                    raise CannotOutline
                self.add(block(first))
                return self._value(last)
            case ir.Call():
                return self._call(node)
        raise CannotOutline

    def _keeps_meaning(self, text: str) -> bool:
        """Whether the text of a helper's constant means the same in the outlined function."""
        function, helper = self._function, self._frames[-1].definition
        if helper is function.definition:
            return True
        assert helper.tree
        trees = helper.tree, function.tree
        scopes = {each.name.rpartition("::")[0] for each in (helper, function.definition)}
        if helper.tree.file != function.tree.file or len(scopes) > 1:
            return False
        variables = (variable for tree in trees for variable in tree.variables)
        local = {each.name for each in variables if each.storage is not ir.Storage.GLOBAL}
        extent = min(tree.outer.start for tree in trees), max(tree.outer.stop for tree in trees)
        return (
            local.isdisjoint(re.findall(r"\w+", text))
            and "undef" not in function.source.words(*extent)
            and not _LOCAL_TYPE.search(function.source.text(*function.tree.body.at[:2]))
        )

    def _place(self, node: ir.Expression) -> ir.Expression:
        place = self._value(node)
        if not isinstance(place, ir.Name | ir.Member | ir.Element | ir.Accessor | ir.String):
            raise CannotOutline
        return place

    def _choice(self, node: ir.Choice) -> ir.Expression:
        condition = _as_condition(self._value(node.condition))
        if isinstance(condition, ir.Constant):
            self.has_dropped_code = True
            return self._value(node.then if condition.value else node.otherwise)
        arms = self._either(partial(self._value, node.then), partial(self._value, node.otherwise))
        if node.type.is_scalar and not any(statements for statements, _ in arms):
            return _chosen(node.type, condition, arms[0][1], arms[1][1])
        result = self._temporary("choice", node.type)
        is_void = node.type.kind is ir.Kind.VOID
        then, otherwise = (
            block([*statements, ir.Evaluate(value) if is_void else assignment(result, value)])
            for statements, value in arms
        )
        self._emit(ir.If(condition, then, otherwise))
        return _NOTHING if is_void else ir.Load(node.type, result)

    def _unordered(self, operands: Sequence[ir.Expression]) -> list[ir.Expression]:
        """Operands whose order the compiler chooses."""
        lowered: list[_Lowered] = []
        wholes: list[list[ir.Node]] = []
        for operand in operands:
            before = self.known
            lowered.append(self._apart(partial(self._value, operand)))
            # A variable that was replaced by its known value still counts as read.
            read = (self._name(v) for v in values.variables_in(operand) if before)
            wholes.append([*lowered[-1][0], lowered[-1][1], *read])
        project = self._function.project
        acts = any(list(code.places_written(each)) or code.calls_in(each) for each in wholes)
        if acts and not all(are_independent(*pair, project) for pair in combinations(wholes, 2)):
            self.unordered_at.append(self._at.begin)
        for statements, _ in lowered:
            self.statements += statements
        return [value for _, value in lowered]

    # Calls

    def _call(self, node: ir.Call) -> ir.Expression:
        callee = self._function.side.program.resolve(node.symbol, self._frames[-1].definition.unit)
        if isinstance(callee, Stub) and not callee.suffix:
            return self._stub_call(callee, node, self._unordered(node.arguments))
        if isinstance(callee, Definition) and self._can_inline(callee, node):
            return self._inline(callee, node, self._unordered(node.arguments))
        raise CannotOutline

    def _stub_call(self, stub: Stub, node: ir.Call, given: list[ir.Expression]) -> ir.Expression:
        function, number = stub.function, len(self.calls)
        enclave_id = given.pop(0)
        result = None if function.result.is_void else given.pop(0)
        wrappers = tuple(frame.definition for frame in self._frames[1:])
        outer = self._frames[1].call if wrappers else node
        assert outer
        where = ((), outer.at.begin, None, number)
        self.calls.append(
            Crossing(*where, function, node, outer, wrappers, enclave_id, None, {}, {})
        )
        ctype = (result and result.type.element) or ir.VOID
        call: ir.Expression = StubCall(ctype, number, function, enclave_id, tuple(given))
        for place in code.places_written([call]):
            self.known = after_write(self.known, place)
        if result and not is_null(result):
            if not isinstance(result, ir.Address):
                raise CannotOutline  # it may be NULL
            place = _first_element(result)
            call = self._assign(place, call)
        self._emit(ir.Evaluate(call))
        self._unchecked = number, self.statements
        return Status(node.type, 0, call=number)

    def _can_inline(self, callee: Definition, node: ir.Call) -> bool:
        is_recursive = any(frame.definition is callee for frame in self._frames)
        if is_recursive or len(self._frames) > MAX_DEPTH or len(callee.tree_line) > _MAX_TREE_BYTES:
            return False
        if not (tree := callee.tree) or tree.has_inner_labels:
            return False
        given = [item.type for item in (node, *node.arguments)]
        wanted = [tree.result, *(parameter.type for parameter in tree.parameters)]
        return list(_shapes(given)) == list(_shapes(wanted))

    def _inline(
        self, callee: Definition, node: ir.Call, arguments: list[ir.Expression]
    ) -> ir.Expression:
        tree, number = callee.tree, next(self._numbers)
        assert tree
        result = self._temporary(f"{callee.name.split('::')[-1]}_result", node.type)
        loops, open_jumps = self._loops, set(self._arrivals)

        def body() -> None:
            self._loops = []
            self._frames.append(_Frame(number, callee, node, result, set(tree.parameters)))
            for parameter, argument in zip(tree.parameters, arguments, strict=True):
                name = self._name(parameter)
                self._discard(self._assign(name, argument, is_parameter=True))
            self.add(tree.body)
            self._arrive(str(number))
            self._frames.pop()
            self._loops = loops

        statements, _ = self._apart(body)
        if set(self._arrivals) != open_jumps or self.known is None:
            raise CannotOutline  # it jumps backwards, or never comes back
        self.helpers.append(callee)
        held = self.known.get(result.variable)
        self.known = {v: value for v, value in self.known.items() if v.frame < number}
        if not held and (value := as_one_value(statements, result.variable, number)):
            return value
        self.statements += statements
        if node.type.kind is ir.Kind.VOID:
            return _NOTHING
        return held or ir.Load(node.type, result)


def _shapes(types: list[ir.Type]) -> Iterator[object]:
    return ((ctype.kind, ctype.size, ctype.is_signed) for ctype in types)


def _is_plain(value: ir.Expression) -> bool:
    """Whether it reads as well as a parameter's name, wherever that is used."""
    operand = value.operand if isinstance(value, ir.Cast) else value
    is_indexed = any(isinstance(part, ir.Element) and part.index for part in operand.walk())
    return isinstance(operand, ir.Load) and not is_indexed


def _first_element(address: ir.Address) -> ir.Expression:
    place, element = pointee(address), address.type.element
    if isinstance(place, ir.Element) and place.index is None and element:
        return ir.Element(element, place.pointer, ir.Constant(ir.INT, 0))
    return place


def _compared_with_zero(condition: ir.Expression) -> ir.Expression:
    match condition:
        case ir.Binary(_, "!=", left, ir.Constant(ctype, 0)) if ctype.is_integral:
            return left
    return condition


def _sole_call(statement: ir.Statement | None) -> ir.Call | None:
    match code.parts_of(statement):
        case (ir.Evaluate(ir.Call() as call),):
            return call
    return None


def _truth(node: ir.Expression) -> ir.Expression:
    return ir.Unary(ir.INT, "!", ir.Unary(ir.INT, "!", node))


def _as_condition(value: ir.Expression) -> ir.Expression:
    """Where only its truth counts."""
    match value:
        case ir.Unary(_, "!", ir.Unary(_, "!", operand)):
            return _as_condition(operand)
    return values.TRUE if values.is_never_null(value) and not code.has_effects(value) else value


def _folded(value: ir.Unary | ir.Binary) -> ir.Expression:
    match value:
        case ir.Unary(ctype, symbol, ir.Constant() as operand):
            return values.unary(ctype, symbol, operand)
        case ir.Binary(ctype, symbol, left, right) if not code.has_effects(value):
            are_constant = isinstance(left, ir.Constant) and isinstance(right, ir.Constant)
            if are_constant or ir.Kind.POINTER in (left.type.kind, right.type.kind):
                return values.binary(ctype, symbol, left, right)
    return value


def _chosen(
    ctype: ir.Type, condition: ir.Expression, then: ir.Expression, otherwise: ir.Expression
) -> ir.Expression:
    match then, otherwise:
        case ir.Unary(_, "!", ir.Unary(_, "!", right)), values.FALSE:
            return ir.Binary(ir.INT, "&&", condition, right)
        case values.TRUE, ir.Unary(_, "!", ir.Unary(_, "!", right)):
            return ir.Binary(ir.INT, "||", condition, right)
    return ir.Choice(ctype, condition, then, otherwise)
