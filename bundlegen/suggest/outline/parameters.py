"""Sorts the host's memory that inlined code uses into the parameters of a bundle."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import reduce
from operator import or_

from bundlegen.model.interface import Direction
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.headers import Headers
from bundlegen.suggest.analysis.locations import locate
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.code import Statements
from bundlegen.suggest.outline.counters import Counter, counter_of, is_increment, starts_at_zero
from bundlegen.suggest.outline.uses import Use, Uses, is_fixed


class Passing(Enum):
    VALUE = auto()  # a place that is only read
    OBJECT = auto()  # a place, by its address
    BUFFER = auto()  # a pointer that only calls are given, copied as they would copy it
    ARRAY = auto()  # a pointer to `count` elements
    PREFIX = auto()  # a pointer to at most `count` elements, which are filled from the first on
    NONE = auto()  # no bundle can reach it


@dataclass(eq=False)
class Parameter:
    passing: Passing
    subject: ir.Expression  # a place or a pointer
    uses: list[Use] = field(default_factory=list)
    count: ir.Expression | None = None

    @property
    def direction(self) -> Direction:
        used = reduce(or_, (use.direction for use in self.uses))
        if self.passing is Passing.PREFIX or used is Direction.IN:
            return used
        is_filled = self.passing is not Passing.ARRAY and self.uses[0].position.sure_if == ()
        return used if is_filled else Direction.IN | Direction.OUT

    @property
    def sizes(self) -> list[ir.Expression]:
        """What the host works out, to tell how much is copied."""
        passed = self.uses[0].passed
        return list(passed.size_factors or ()) if passed else [*filter(None, [self.count])]

    @property
    def is_written(self) -> bool:
        return Direction.OUT in self.direction


def parameters_of(uses: Uses, whole: Statements, headers: Headers) -> list[Parameter]:
    """In the order of their first uses."""
    groups: dict[tuple[Passing, ir.Expression, object], list[Use]] = defaultdict(list)
    own = [use for use in uses.all if not (use.is_hosts or code.is_own(use.place))]
    for use in own:
        groups[_key(use, own, headers)].append(use)
    found = []
    for (passing, subject, _), group in groups.items():
        if passing is Passing.ARRAY:
            found.append(_array(subject, group, uses, whole))
        elif passing is Passing.VALUE and any(_needs_address(use, uses) for use in group):
            found.append(Parameter(Passing.OBJECT, subject, group))
        else:
            found.append(Parameter(passing, subject, group))
    return found


def holders_of(place: ir.Expression) -> Iterator[ir.Expression]:
    """The place, and the structs that it is a member of."""
    yield place
    if isinstance(place, ir.Member):
        yield from holders_of(place.holder)


def element_in(place: ir.Expression) -> ir.Element | None:
    *_, outermost = holders_of(place)
    return outermost if isinstance(outermost, ir.Element) and outermost.index else None


def _key(use: Use, all_uses: list[Use], headers: Headers) -> tuple[Passing, ir.Expression, object]:
    if passed := use.passed:
        factors = passed.size_factors
        is_known = is_fixed(passed.pointer) and all(map(is_fixed, factors or ()))
        sharing = (passed.parameter.type.base, factors) if factors else use
        return Passing.BUFFER if is_known else Passing.NONE, passed.pointer, sharing
    if not is_fixed(use.place):
        element = element_in(use.place)
        if element and is_fixed(element.pointer):
            return Passing.ARRAY, element.pointer, None
        return Passing.NONE, use.place, None
    *_, holder = holders_of(use.place)
    members = [other for other in all_uses if holder in holders_of(other.place)]
    is_read_widely = len({other.place for other in members}) > 1 and not any(
        other.is_write or other.passed for other in members
    )
    if is_read_widely and headers.record(holder.type):
        return Passing.OBJECT, holder, None
    return Passing.VALUE, use.place, None


def _needs_address(use: Use, uses: Uses) -> bool:
    pointers = (value for call, _ in uses.calls for item, value in call.passed if item.copy)
    return use.is_write or use.place in map(code.target_of, pointers)


def _array(pointer: ir.Expression, group: list[Use], uses: Uses, whole: Statements) -> Parameter:
    is_written = any(use.is_write for use in group)
    if (length := _length(pointer)) and (not is_written or _is_private(pointer)):
        return Parameter(Passing.ARRAY, pointer, group, ir.Constant(ir.SIZE, length))
    loops = group[0].position.loops
    counter = counter_of(loops[-1], whole) if loops else None
    in_one_loop = all(
        use.position.loops[-1:] and use.position.loops[-1] is loops[-1] for use in group if counter
    )
    if not (counter and counter.starts_at_zero and in_one_loop):
        return Parameter(Passing.NONE, pointer, group)
    is_counted = all(counter.is_index(_index(use)) for use in group)
    sure = [use for use in group if _is_sure(use) and use.is_write == is_written]
    if is_counted and sure and counter.runs_to_bound and is_fixed(counter.bound):
        return Parameter(Passing.ARRAY, pointer, group, counter.bound)
    store = group[0]
    is_one_store = len(group) == len(loops) == 1 and store.direction is Direction.OUT
    if (
        is_one_store
        and isinstance(store.place, ir.Element)
        and _fills_in_order(store, counter, whole)
    ):
        capacity = counter.bound if is_fixed(counter.bound) else _most_rounds(store, counter, uses)
        if capacity:
            return Parameter(Passing.PREFIX, pointer, group, capacity)
    return Parameter(Passing.NONE, pointer, group)


def _index(use: Use) -> ir.Expression | None:
    element = element_in(use.place)
    return element.index if element else None


def _is_sure(use: Use) -> bool:
    return use.position.is_in_each_round and use.position.sure_if is not None


def _length(pointer: ir.Expression) -> int | None:
    if isinstance(pointer, ir.Address) and (element := pointer.type.element) and element.size:
        array = pointer.place.type
        if array.kind is ir.Kind.ARRAY and array.element == element and code.root_of(pointer.place):
            return array.size // element.size
    return None


def _is_private(pointer: ir.Expression) -> bool:
    return locate(code.target_of(pointer)).is_private


def _fills_in_order(store: Use, counter: Counter, whole: Statements) -> bool:
    """Whether the store is a statement, and the elements that it has written leave no gap."""
    loop, index = store.position.loops[-1], _index(store)
    stores = [n for n in loop.body.walk() if is_store_to(n, store.place)]
    if isinstance(index, ir.Update) and isinstance(index.place, ir.Name):
        appended = index.place.variable
        writes = [code.root_of(place) for place in code.places_written([loop])]
        is_next = is_increment(index) and index.gives_old_value and writes.count(appended) == 1
        return bool(stores and is_next and appended.frame) and starts_at_zero(appended, loop, whole)
    is_in_body = any(is_store_to(each, store.place) for each in code.parts_of(loop.body))
    may_skip = any(isinstance(node, ir.Continue) for node in loop.body.walk())
    return counter.is_index(index) and is_in_body and not may_skip


def is_store_to(node: ir.Node, place: ir.Expression) -> bool:
    match node:
        case ir.Evaluate(ir.Assign(_, target)):
            return target is place
    return False


def _most_rounds(store: Use, counter: Counter, uses: Uses) -> ir.Expression | None:
    """The length of a local array that each round has indexed by the counter, before the store."""
    for use in uses.all:
        position, element = use.position, element_in(use.place)
        is_in_loop = bool(position.loops) and position.loops[-1] is store.position.loops[-1]
        is_before = (
            is_in_loop and position.is_in_each_round and position.order < store.position.order
        )
        length = element and counter.is_index(element.index) and _length(element.pointer)
        if is_before and length and not use.passed:
            return ir.Constant(ir.SIZE, length)
    return None
