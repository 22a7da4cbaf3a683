"""A symbolic execution that goes on past the caller's own work, such as output and inner loops.

Fetching ahead moves none of that work, so it needs to know only what the work may change.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bundlegen.suggest import ir
from bundlegen.suggest.ahead.aliasing import may_change
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.effects import ESCAPED, Argument, Effects, Trait, unknown
from bundlegen.suggest.analysis.events import Access, Crossing, Event, Layout, Reason
from bundlegen.suggest.analysis.execution import Execution
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.locations import Anywhere, Location, behind, locate, overlap
from bundlegen.suggest.analysis.program import Callee, External
from bundlegen.suggest.analysis.state import Jump, State, TooLong
from bundlegen.suggest.analysis.stubs import pointee
from bundlegen.suggest.analysis.values import Unknown
from bundlegen.suggest.frontend.units import Definition

_NOTHING = ir.Constant(ir.VOID, 0)
_ALLOCATORS = ("malloc", "calloc")
_PRINTS = ("printf", "fprintf", "dprintf")
_MEMORY_STREAMS = ("fmemopen", "open_memstream", "open_wmemstream", "fopencookie")
_VECTOR = re.compile(r"std::(\w+::)?vector<(?!bool)")
_NUMBER = re.compile(r"((un)?signed|char|short|int|long|float|double| )+")
_INSERTER = re.compile(
    r"_ZNSolsE([a-z]$|PF)|_ZStlsI(St11char_traitsIcEE|cSt11char_traitsIcESaIcEE)"
)
_GROWING = ("push_back", "emplace_back", "reserve", "resize")
_FOLLOWED_INSIDE = ("SwitchStmt", "IfStmt", "WhileStmt", "ForStmt", "AttributedStmt")


@dataclass(frozen=True, eq=False)
class Work(Event):
    """Code that is not followed. Its writes to memory are events of their own."""

    effects: Effects

    @property
    def why_open(self) -> str | None:
        """Why it, or another thread, may change all that is not private to the function."""
        return self.effects.why(Trait.UNKNOWN, Trait.SYNCHRONISES)

    @property
    def why_leaves(self) -> str | None:
        return self.effects.why(Trait.UNKNOWN, Trait.EXITS, Trait.ABORTS, Trait.WAITS)


def is_vector(ctype: ir.Type) -> bool:
    return bool(_VECTOR.match(ctype.name))


def has_memory(condition: ir.Expression) -> bool:
    """Whether it holds if each allocation succeeds. The want of memory counts as a failure."""
    match condition:
        case ir.Binary(_, "||", left, right):
            return has_memory(left) or has_memory(right)
        case ir.Binary(_, "!=", left, ir.Constant(_, 0)):
            pointer = values.without_pointer_casts(left)
            return isinstance(pointer, values.Unknown) and pointer.is_allocated
    return False


def lacks_memory(path: values.Path) -> bool:
    return any(has_memory(values.negate(condition)) for condition in path)


def is_at_risk(place: ir.Expression) -> bool:
    """From open work. An enclave's id is assumed to change only where the sources show it."""
    location = locate(place)
    is_id = place.type.spelling == "sgx_enclave_id_t"
    return not (location.is_private or location.is_constant or is_id)


class _Memory(State):
    def __init__(self, function: AnalysedFunction) -> None:
        super().__init__()
        self._function = function

    @contextmanager
    def branch(self, condition: ir.Expression) -> Iterator[None]:
        """A path keeps the order of the program's tests, since one may make the next safe."""
        outer, self._branches = self._branches, self.path
        try:
            with super().branch(condition):
                yield
        finally:
            self._branches = outer

    def record(self, event: Event) -> None:
        if isinstance(event, Access) and isinstance(event.location.root, Anywhere) and event.place:
            parts = event.place.walk()
            is_known = not isinstance(event.place, Unknown)
            if is_known and not any(map(_is_own, parts)):
                event = replace(event, location=replace(event.location, root=ESCAPED))
        super().record(event)
        if isinstance(event, Crossing):
            self.record_reach(event.function.name)

    def record_reach(self, name: str) -> None:
        reach = self._function.crossings.reach(name)
        for region in (*reach.writes, *reach.direct_writes):
            self.overwrite(Location(ESCAPED if isinstance(region, Argument) else region), name)
        if reach.everything:
            self.record(Work(*self.now, unknown(name)))

    def overwrite(self, location: Location, by: str, place: ir.Expression | None = None) -> None:
        changed = Unknown(place.type if place else ir.VOID, f"`{by}` may change it", True)
        self.record(Access(*self.now, location, place, changed))

    def load(self, place: ir.Expression) -> ir.Expression:
        value = super().load(place)
        events = [each for each in self.trace.events if not values.exclude(each.path, self.path)]
        if is_at_risk(place) and any(isinstance(e, Work) and e.why_open for e in events):
            return Unknown(place.type, "it is read after code that may change it", True)
        writes = [each for each in events if isinstance(each, Access) and each.is_write]
        location = locate(place)
        writes = [
            w
            for w in writes
            if overlap(w.location, location) and may_change(w, place, self._function)
        ]
        if not writes:
            return ir.Load(place.type, place)
        last = writes[-1]
        is_copy = isinstance(last.value, ir.Load) and set(last.path) <= set(self.path)
        if is_copy and isinstance(place, ir.Member) and place.holder == last.place:
            assert isinstance(last.value, ir.Load)
            return ir.Load(place.type, replace(place, holder=last.value.place))
        return value


def _takes_address(node: ir.Node) -> bool:
    """Of a variable."""
    return isinstance(node, ir.Address) and isinstance(locate(node.place).root, ir.Variable)


def _is_own(node: ir.Node) -> bool:
    """Whether it is the address of a private variable."""
    return isinstance(node, ir.Address) and locate(node.place).is_private


class WorkExecution(Execution):
    """Within a site it is a plain execution."""

    def __init__(self, function: AnalysedFunction, is_inner: bool = False) -> None:
        self._is_inner = is_inner
        layout = Layout({id(site.node): site for site in function.sites})
        super().__init__(function.side, function.definition, function.can_follow, layout)
        self._function = function
        self.state = self._memory = _Memory(function)

    def name(self, variable: ir.Variable) -> ir.Name:
        return self._name(variable)

    def run(self, statement: ir.Statement) -> None:
        self._execute(statement)

    @property
    def _is_at_work(self) -> bool:
        return self.state.site is None and len(self._frames) == 1

    def _obstacle(self, why: str, reason: Reason = Reason.UNKNOWN) -> None:
        super()._obstacle(why, reason)
        if reason is Reason.UNKNOWN:
            self._work(unknown("some code"))

    def _work(self, effects: Effects) -> None:
        self.state.record(Work(*self.state.now, effects))
        if effects.has(Trait.IO) and not self._side.program.symbols.isdisjoint(_MEMORY_STREAMS):
            self._memory.overwrite(Location(ESCAPED), "a stream")
        for name in sorted(effects.crossings):
            self._memory.record_reach(name)

    def _statement(self, statement: ir.Statement) -> ir.Expression:
        if not self._is_at_work:
            return super()._statement(statement)
        match statement:
            case ir.Declarations((ir.Declare(variable, value), ir.OpaqueStatement("DeclStmt"))) if (
                self._declare_storage(statement, variable, value)
            ):
                pass
            case ir.Loop(runs_once=False) | ir.RangeLoop() | ir.OpaqueStatement():
                self._skip(statement)
            case _:
                return super()._statement(statement)
        return _NOTHING

    def _declare_storage(
        self, statement: ir.Statement, variable: ir.Variable, value: ir.Expression | None
    ) -> bool:
        """A vector of plain data, or an array whose length is worked out without any effect."""
        if variable.storage is not ir.Storage.LOCAL:
            return False
        if variable.type.kind is ir.Kind.ARRAY and value is None and statement.at.is_written:
            text = self._function.source.text(variable.scope.start, statement.at.end)
            names = {each.name for each in self._function.tree.variables}
            is_plain = re.fullmatch(r"\w+\s*\[[\w\s*/+?:<>()-]*\]\s*;?", text)
            words = set(re.findall(r"\b[A-Za-z_]\w*", text))
            has_effect = re.search(r"\+\+|--|\w\s*\(", text)
            return bool(is_plain) and not has_effect and words <= names
        if not (self._is_plain_vector(variable.type) and isinstance(value, ir.Opaque)):
            return False
        given = [part.expression for part in value.parts if isinstance(part, ir.Evaluate)]
        given = [each for each in given if not each.type.name.count("allocator<")]
        if value.construct != "CXXConstructExpr" or not all(e.type.is_number for e in given):
            return False
        size, *_ = [*map(self.evaluate, given), ir.Constant(ir.SIZE, 0)]
        self._resize(self.name(variable), size)
        return True

    def _is_plain_vector(self, ctype: ir.Type) -> bool:
        """Of numbers, or of a type that the EDL uses, which as C has no constructor."""
        element = _VECTOR.sub("", ctype.name, count=1).removesuffix(">")
        functions = self._function.project.interface.functions
        known = (
            each.type.base.split()[-1] for f in functions for each in f.parameters if each.copy
        )
        return is_vector(ctype) and (bool(_NUMBER.fullmatch(element)) or element in known)

    def _grown_vector(self, call: ir.Call, arguments: list[ir.Expression]) -> ir.Expression | None:
        """The standard says what these do, whatever their library looks like."""
        element = arguments[0].type.element if arguments else None
        if not (element and call.name in _GROWING and self._is_plain_vector(element)):
            return None
        return pointee(arguments[0]) if re.match(r"_ZNSt\w*6vector", call.symbol) else None

    def _allocates(self, callee: Callee) -> bool:
        """Whether it only gives new memory, if there is any. It may end the program if not."""
        if not isinstance(callee, Definition):
            return isinstance(callee, External) and callee.symbol in _ALLOCATORS
        tree = callee.tree
        is_direct = any(symbol in _ALLOCATORS for symbol in callee.callees)
        if self._is_inner or not (tree and is_direct) or callee in self._side.program.crossing:
            return False
        inner = WorkExecution(self._function.of(callee), is_inner=True)
        match tree.body:
            case ir.Block((*statements, ir.Return(value))) if value:
                try:
                    for statement in statements:
                        inner.run(statement)
                    result = values.without_pointer_casts(inner.evaluate(value))
                except TooLong:
                    return False
            case _:
                return False
        state = inner.state
        happenings: list[Event | Jump] = [*state.trace.events, *state.jumps]
        for each in happenings:
            is_store = isinstance(each, Access) and each.is_write and not each.location.is_private
            is_work = isinstance(each, Work) and each.effects.why_other_than(Trait.ALLOCATES)
            if (is_store or is_work or isinstance(each, Jump)) and not lacks_memory(each.path):
                return False
        has_label = any(isinstance(node, ir.Label) for node in tree.body.walk())
        return isinstance(result, Unknown) and result.is_allocated and not has_label

    def _resize(self, vector: ir.Expression, size: ir.Expression) -> None:
        self.state.store(ir.Accessor(ir.SIZE, vector, "size"), values.convert(size, ir.SIZE))

    def _expression(self, node: ir.Expression) -> ir.Expression:
        if not (self._is_at_work and isinstance(node, ir.Opaque)):
            return super()._expression(node)
        if not _only_computes(node):
            self._skip(node)
            return Unknown(node.type, "it is not understood")
        for part in node.parts:
            self._execute(part)
        is_new = node.construct == "CXXNewExpr"
        return Unknown(node.type, "it is not understood", is_allocated=is_new)

    def _summarised(
        self, callee: Callee, node: ir.Call, arguments: list[ir.Expression]
    ) -> ir.Expression:
        if not self._is_at_work:
            start = self.state.snapshot()
            result = super()._summarised(callee, node, arguments)
            if any(each.reason is Reason.OUTPUT for each in self.state.since(start).obstacles):
                self._record_call(callee, node, arguments)
            return result
        is_allocated = self._allocates(callee)
        if not is_allocated:
            self._record_call(callee, node, arguments)
        return Unknown(node.type, f"it comes from `{node.name}`", is_allocated=is_allocated)

    def _record_call(self, callee: Callee, node: ir.Call, arguments: list[ir.Expression]) -> None:
        if vector := self._grown_vector(node, arguments):
            is_exact = node.name == "resize"
            self._resize(vector, arguments[1] if is_exact else Unknown(ir.SIZE, "the vector grows"))
            return
        if self._is_standard_output(node):
            self._work(Effects(traits={Trait.IO: node.name}))
            return
        effects = self._side.summaries.of_call(callee, len(arguments))
        if effects.has(Trait.UNKNOWN):
            # All else that it is given counts as changed anyway.
            named = [each for each in arguments if any(map(_takes_address, each.walk()))]
            self._overwrite_behind(named, node.name)
            if isinstance(callee, External):
                self._work(effects)
                return
        is_in_order = all(each.type.is_scalar for each in arguments) and (
            node.type.is_scalar or node.type.kind is ir.Kind.VOID
        )
        for region in () if _stores_nothing(callee, node) else effects.writes:
            if not isinstance(region, Argument):
                self._memory.overwrite(Location(region), node.name)
            elif is_in_order:
                self._overwrite_behind(arguments[region.position : region.position + 1], node.name)
            else:
                self._overwrite_behind(arguments, node.name)
                self._memory.overwrite(Location(ESCAPED), node.name)
        self._work(effects)

    def _is_standard_output(self, call: ir.Call) -> bool:
        """`std::cout << x`, for a number, a text or `std::endl`."""
        if not _INSERTER.match(call.symbol) or len(call.arguments) != 2:
            return False
        stream, item = call.arguments
        text = self._function.source.text(item.at.begin, item.at.end)
        if "EPF" in call.symbol and text.removeprefix("std::") not in ("endl", "flush"):
            return False
        match stream:
            case ir.Address(_, ir.Name(_, variable)):
                return variable.name in ("std::cout", "std::cerr", "std::clog")
            case ir.Address(_, ir.Element(_, ir.Call() as earlier, None)):
                return self._is_standard_output(earlier)
        return False

    def _overwrite_behind(self, pointers: list[ir.Expression], by: str) -> None:
        for pointer in pointers:
            if pointer.type.kind is ir.Kind.POINTER and not isinstance(pointer, ir.Constant):
                root = behind(pointer).root
                has_own = any(map(_is_own, pointer.walk()))
                is_foreign = isinstance(root, Anywhere) and not has_own
                self._memory.overwrite(Location(ESCAPED if is_foreign else root), by)

    def _skip(self, whole: ir.Node) -> None:
        """Takes each of its parts to happen any number of times, in any order."""
        program, unit = self._side.program, self._function.definition.unit
        is_understood = all(map(_is_understood, whole.walk()))
        if not is_understood:
            self._work(unknown("some code"))
        for node in whole.walk():
            match node:
                case ir.Assign(_, place) | ir.Update(_, place):
                    place = self._unread(place)
                    self._memory.overwrite(locate(place), "the code between", place)
                case ir.Declare(variable):
                    self._memory.overwrite(locate(self.name(variable)), "the code between")
                case ir.Name(_, variable) if not is_understood and self._is_exposed(node):
                    self._memory.overwrite(locate(self.name(variable)), "the code between")
                case ir.Call():
                    given = [self._unread(each) for each in node.arguments]
                    self._record_call(program.resolve(node.symbol, unit), node, given)
        for node in whole.walk():
            if target := self._target_outside(node, whole):
                with self.state.branch(values.truth(Unknown(ir.INT, "inner code decides it"))):
                    self._jump(target)

    def _is_exposed(self, name: ir.Name) -> bool:
        return not isinstance(self._function.parent(name), ir.Load)

    def _unread(self, node: ir.Expression) -> ir.Expression:
        """The same place or address, whatever the variables hold."""
        match node:
            case ir.Name(_, variable):
                return self.name(variable)
            case ir.Member(_, holder):
                return replace(node, holder=self._unread(holder))
            case ir.Element(ctype, pointer):
                return ir.Element(ctype, self._unread(pointer), Unknown(ir.SIZE, "it may vary"))
            case ir.Address(ctype, place):
                return ir.Address(ctype, self._unread(place))
            case ir.Cast(ctype, operand) if operand.type.kind is ir.Kind.POINTER:
                return ir.Cast(ctype, self._unread(operand))
            case ir.Binary(ctype, "+" | "-", left) if left.type.kind is ir.Kind.POINTER:
                return ir.Cast(ctype, self._unread(left))
            case ir.String() | ir.Constant():
                return node
        unread: ir.Expression = Unknown(node.type, "it may vary")
        # Whatever else it is, it may lead to each variable whose address it takes.
        for part in node.walk():
            if isinstance(part, ir.Address) and node.type.kind is ir.Kind.POINTER:
                unread = ir.Choice(node.type, unread, self._unread(part), unread)
        return unread

    def _target_outside(self, node: ir.Node, whole: ir.Node) -> object:
        """Of a jump out of `whole`."""
        if isinstance(node, ir.Return | ir.Goto) or getattr(node, "never_returns", False):
            return "elsewhere"
        if not isinstance(node, ir.Break | ir.Continue):
            return None
        for outer in self._function.ancestors(node):
            is_switch = isinstance(outer, ir.OpaqueStatement) and outer.construct == "SwitchStmt"
            if isinstance(outer, ir.Loop | ir.RangeLoop) or (is_switch and node == ir.Break()):
                return None
            if outer is whole:
                break
        word = "break" if isinstance(node, ir.Break) else "continue"
        return word, id(self._loops[-1]) if self._loops else None


def _is_understood(node: ir.Node) -> bool:
    if isinstance(node, ir.OpaqueStatement):
        return node.construct in _FOLLOWED_INSIDE
    return not isinstance(node, ir.Opaque) or _only_computes(node)


def _only_computes(node: ir.Opaque) -> bool:
    """Apart from what its parts do."""
    parts = [part.expression for part in node.parts if isinstance(part, ir.Evaluate)]
    if node.construct == "CXXNewExpr":
        return all(each.type.is_number or isinstance(each, ir.Aggregate) for each in parts)
    if node.construct == "UnaryExprOrTypeTraitExpr":
        return not any(isinstance(p, ir.Assign | ir.Update | ir.Call) for p in node.walk())
    if node.construct == "MaterializeTemporaryExpr":
        return node.type.is_scalar
    # The name of a function, such as std::endl.
    names = [node] if node.construct == "DeclRefExpr" else parts
    is_name = node.construct in ("DeclRefExpr", "ImplicitCastExpr")
    return is_name and all(n.type.kind is ir.Kind.OTHER and n.type.name[-1] == ")" for n in names)


def _stores_nothing(callee: Callee, call: ir.Call) -> bool:
    """That the program could read later: it frees memory, or prints without `%n`."""
    if not isinstance(callee, External):
        return False
    if callee.symbol not in _PRINTS:
        return callee.symbol == "free"
    match call.arguments[callee.symbol != "printf"]:
        case ir.Address(_, ir.String(_, text)):
            plain = re.sub(r"\bPRI[diuxXo]\w+", '"d"', text)
            is_literal = re.fullmatch(r'(\s*"(\\[^0-7xuU]|[^"\\])*")+', plain)
            return bool(is_literal) and not re.search(r'%[^a-zA-Z%]*[hljztq"\s]*n', plain)
    return False
