"""The sets of addresses that values and memory may hold, which grow until all rules are met."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import partial

from bundlegen.suggest.analysis.pointers.addresses import (
    EVERYTHING,
    UNLIMITED,
    Address,
    Kind,
    Object,
    Repeat,
    Span,
)

MAX_WORK = 600_000  # steps followed, and addresses passed along
_MAX_ADDRESSES = 24  # of one object in one set; any further one stands for the whole object

Rule = Callable[[Address], None]


class TooLarge(Exception):
    pass


class Node:
    __slots__ = ("addresses", "counts", "done", "rules")

    def __init__(self) -> None:
        self.addresses: dict[Address, None] = {}  # a set, in an order that is the same each run
        self.counts: dict[Object, int] = {}
        self.done: list[Address] = []  # those that the rules have seen
        self.rules: list[Rule] = []


class Graph:
    """An integer counts as an address outside. So whatever is turned into one is exposed."""

    def __init__(self, on_exposed: Callable[[Object], None]) -> None:
        self._on_exposed = on_exposed
        self._pending: deque[tuple[Node, Address]] = deque()
        self._cells: dict[Object, dict[Span, Node]] = defaultdict(dict)
        self._watchers: dict[Object, list[tuple[Span, Callable[[Span, Node], None]]]] = defaultdict(
            list
        )
        self._views: dict[tuple[Object, Span], Node] = {}
        self._edges: set[tuple[Node, Node]] = set()
        self._copies: set[tuple[Object, Span, Address]] = set()
        self._work = 0
        self.outside_address = Address(Object(Kind.OUTSIDE, "outside"))
        self.outside, self.exposed = self.holding(self.outside_address), Node()
        self.each(self.exposed, self._expose)

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise TooLarge

    def solve(self) -> None:
        while self._pending:
            node, address = self._pending.popleft()
            node.done.append(address)
            self.spend(len(node.rules))
            for rule in node.rules[:]:
                rule(address)

    def holding(self, address: Address) -> Node:
        node = Node()
        self.add(node, address)
        return node

    def add(self, node: Node, address: Address) -> None:
        if address in node.addresses:
            return
        count = node.counts[address.target] = node.counts.get(address.target, 0) + 1
        if count > _MAX_ADDRESSES and (address := address.anywhere()) in node.addresses:
            return
        node.addresses[address] = None
        self._pending.append((node, address))

    def each(self, node: Node, rule: Rule) -> None:
        """Applies `rule` to all that `node` holds or will hold."""
        node.rules.append(rule)
        self.spend(len(node.done))
        for address in node.done:
            rule(address)

    def flow(self, source: Node, target: Node) -> None:
        if source is not target and (source, target) not in self._edges:
            self._edges.add((source, target))
            self.each(source, partial(self.add, target))

    def load(self, address: Address, size: int | None, into: Node) -> None:
        if address.target.is_foreign:
            self.add(into, self.outside_address)
        else:
            self.flow(self._view(address.target, address.span(size)), into)

    def store(self, address: Address, size: int | None, value: Node) -> None:
        self._store(address.target, address.span(size), value)

    def copy(self, to: Address, source: Address, size: int | None) -> None:
        """As `memcpy` does."""
        if to.target.is_foreign:
            self.load(source, size, self.exposed)
        elif source.target.is_foreign:
            self.store(to, size, self.outside)
        elif (source.target, read := source.span(size), to) not in self._copies:
            self._copies.add((source.target, read, to))
            rule = partial(self._copy_cell, to, source, size)
            self._watch(source.target, read, rule)

    def _copy_cell(
        self, to: Address, source: Address, size: int | None, cell: Span, value: Node
    ) -> None:
        """Where the cell lies within what is copied, it comes to lie within the copy."""
        whole, distance = to.span(size), cell.offset - source.offset
        steps = [step for step, _ in (*cell.repeats, *source.repeats)]
        place = Address(to.target, distance, tuple(map(Repeat, steps))).tidy()
        step = place.repeats[0].step if steps else 0
        length = UNLIMITED if size is None else size
        if not source.repeats and 0 <= distance <= length - cell.width(0):
            span = Span(to.offset + distance, (*to.repeats, *cell.repeats), cell.size)
        elif step and place.offset + cell.size > step:
            span = whole
        elif not step or length <= step:
            first, end = max(place.offset, 0), min(place.offset + cell.size, length)
            span = Span(to.offset + first, to.repeats, end - first)
        else:
            count = -((place.offset - min(length, whole.size)) // step)
            span = Span(to.offset + place.offset, (*to.repeats, Repeat(step, count)), cell.size)
        # Copies within one object could else go on shifting a cell for ever.
        is_crowded = len(self._cells[to.target]) > 256 or len(span.repeats) > 3
        if span.size > 0:
            self._store(to.target, whole if is_crowded else span, value)

    def _store(self, target: Object, span: Span, value: Node) -> None:
        if target.is_foreign:
            self.flow(value, self.exposed)
        elif target.kind not in (Kind.CONSTANT, Kind.FUNCTION):
            self.initialise(target, span, value)

    def initialise(self, target: Object, span: Span, value: Node) -> None:
        cells = self._cells[target]
        if span not in cells:
            if not span.overlaps(Span(0, (), target.size)):
                return
            cells[span] = Node()
            self.spend(len(self._watchers[target]))
            for watched, rule in self._watchers[target][:]:
                if watched.overlaps(span):
                    rule(span, cells[span])
        cell = cells[span]
        if (value, cell) not in self._edges and value is not cell:
            self._edges.add((value, cell))
            self.each(value, partial(self._keep, target, cell))

    def _keep(self, holder: Object, cell: Node, address: Address) -> None:
        """What memory keeps may be used by a later call, which has other arguments."""
        target = address.target
        if holder.kind is not Kind.STACK:
            if target.kind is Kind.ARGUMENT:
                address = self.outside_address
            elif target.kind is Kind.STACK:
                self._lend(address)
        self.add(cell, address._replace(key=None) if address.key else address)

    def _lend(self, address: Address) -> None:
        target = address.target
        if target.kind is Kind.STACK and not target.is_lent:
            target.is_lent = True
            self.each(self._view(target, EVERYTHING), self._lend)

    def _view(self, target: Object, span: Span) -> Node:
        """All that may be read there."""
        if (target, span) not in self._views:
            view = self._views[target, span] = Node()
            if span.overlaps(Span(0, (), target.size)):
                self._watch(target, span, lambda _, cell: self.flow(cell, view))
        return self._views[target, span]

    def _watch(self, target: Object, span: Span, rule: Callable[[Span, Node], None]) -> None:
        self._watchers[target].append((span, rule))
        cells: Iterable[tuple[Span, Node]] = list(self._cells[target].items())
        self.spend(len(self._cells[target]))
        for cell, node in cells:
            if cell.overlaps(span):
                rule(cell, node)

    def _expose(self, address: Address) -> None:
        target = address.target
        if not (target.is_exposed or target.is_foreign):
            target.is_exposed = True
            self._store(target, EVERYTHING, self.outside)
            self.flow(self._view(target, EVERYTHING), self.exposed)
            self._on_exposed(target)
