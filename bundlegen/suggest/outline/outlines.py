"""Successive statements of the host that one bundle could stand for."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

from bundlegen.model.interface import Direction
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.events import Access, Event, SiteEnd, Trace
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.group import Group
from bundlegen.suggest.analysis.headers import Headers
from bundlegen.suggest.analysis.runs import MAX_BUFFER_BYTES, MAX_STATEMENTS
from bundlegen.suggest.analysis.values import Path
from bundlegen.suggest.frontend.units import Definition
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.callers import points_to_a_variable, runs_alone
from bundlegen.suggest.outline.code import CannotOutline
from bundlegen.suggest.outline.inlining import Inliner
from bundlegen.suggest.outline.parameters import Parameter, Passing, holders_of, parameters_of
from bundlegen.suggest.outline.paths import is_set_before_use
from bundlegen.suggest.outline.simplify import simplified
from bundlegen.suggest.outline.uses import Passed, Position, Use, Uses

MAX_ARRAY_BYTES = 16384  # of one array of the host's, which the bundle copies to the enclave's heap
_MOST_SHORTER = 8  # outlines tried beside the longest, or a long function would take cubic time


@dataclass(eq=False)
class Outline(Group):
    originals: tuple[ir.Statement, ...]
    body: list[ir.Statement]  # as inlined code
    uses: Uses
    headers: Headers
    helpers: list[Definition]
    ends_function: bool
    unordered_at: list[int]
    fatal_handler: ir.Call | None  # what follows every failure, if it is all that was dropped

    @property
    def end(self) -> int:
        return self.originals[-1].at.end

    @cached_property
    def returns(self) -> bool:
        """Whether the function may end here. Unless `ends_function`, it may also go on."""
        return self.ends_function or any(isinstance(n, ir.Return) for n in code.walk(self.body))

    @cached_property
    def loops(self) -> list[ir.Loop]:
        """Those that make calls."""
        loops = (node for node in code.walk(self.body) if isinstance(node, ir.Loop))
        return [loop for loop in loops if code.calls_in([loop]) and not loop.runs_once]

    @cached_property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.uses, self.body, self.headers)

    @cached_property
    def early_values(self) -> list[ir.Expression]:
        found = [*filter(None, [self.calls[0].enclave_id]), *self.uses.given]
        for parameter in self.parameters:
            found += [parameter.subject, *parameter.sizes]
        return found

    def sure_if(self, place: ir.Expression, direction: Direction | None = None) -> Path | None:
        """Conditions under which the code surely uses the place, or a member of it."""
        uses = (u for u in self.uses.all if not u.passed and place in holders_of(u.place))
        paths = [u.position.sure_if for u in uses if direction is None or direction in u.direction]
        return min((path for path in paths if path is not None), key=len, default=None)

    def valid_if(self, place: ir.Expression) -> Path | None:
        """Conditions under which the host may read the place before the code starts."""
        *_, holder = holders_of(place)
        match holder:
            case ir.Name() | ir.String():
                return ()
            case ir.Accessor(_, container):
                return () if self.valid_if(container) == () else self.sure_if(holder)
            case ir.Element(_, ir.Load(_, ir.Name(_, variable)) as pointer, None):
                if variable.is_reference:
                    return ()
                if self.sure_if(holder) is None and points_to_a_variable(self.function, variable):
                    return (values.truth(pointer),)
        return self.sure_if(holder)

    @cached_property
    def requirements(self) -> list[tuple[int, Path | None]]:
        """For each thing that the host touches early, its offset, and when that is safe."""
        found = [(u.position.at, self.valid_if(u.place)) for u in self.uses.all if u.is_hosts]
        # Only another thread could notice that an unchanged value is written back.
        is_alone = runs_alone(self.function.side.program)
        for parameter in self.parameters:
            first = parameter.uses[0].position
            may_race = parameter.is_written and not (
                is_alone or parameter.uses[0].location.is_private
            )
            if parameter.passing in (Passing.VALUE, Passing.OBJECT):
                found.append((first.at, self.valid_if(parameter.subject)))
                if may_race:
                    found.append((first.at, self.sure_if(parameter.subject, Direction.OUT)))
            elif parameter.passing is Passing.BUFFER:
                is_literal = isinstance(parameter.uses[0].place, ir.String)
                found.append((first.at, () if is_literal else first.sure_if))
            elif parameter.passing is Passing.ARRAY and not _is_whole_array(parameter):
                paths = (use.position.sure_if for use in parameter.uses)
                found.append((first.at, next((p for p in paths if p is not None), None)))
                if may_race and any(isinstance(use.place, ir.Member) for use in parameter.uses):
                    found.append((first.at, None))
        return found

    @cached_property
    def guards(self) -> list[ir.Expression]:
        """The bundle is called only if they all hold."""
        found = [condition for _, path in self.requirements for condition in path or ()]
        for parameter in self.parameters:
            if parameter.count and (element := parameter.subject.type.element):
                found.append(_at_most(parameter.count, MAX_ARRAY_BYTES // max(element.size, 1)))
        for use in self.uses.all:
            if use.passed and not code.is_own(use.place) and self.follows_a_writer(use.position):
                found += filter(None, [self.size_limit(use.passed)])
        return [guard for guard in dict.fromkeys(found) if guard != values.TRUE]

    def size_limit(self, passed: Passed) -> ir.Expression | None:
        """The condition that the call's own copy of a buffer is small."""
        factors = passed.size_factors
        variable = [factor for factor in factors or () if not isinstance(factor, ir.Constant)]
        if not factors or len(variable) > 1:
            return None
        unit = prod(factor.value for factor in factors if isinstance(factor, ir.Constant))
        if not variable:
            return values.TRUE if 0 <= unit <= MAX_BUFFER_BYTES else None
        return _at_most(variable[0], MAX_BUFFER_BYTES // unit) if unit > 0 else None

    def follows_a_writer(self, position: Position) -> bool:
        """Whether a call may have run that could not be made again without harm."""
        for call, earlier in self.uses.calls:
            effects = self.function.project.effects_of(call.function)
            acts = effects.writes or effects.crossings or effects.why_other_than(Trait.LOOPS)
            if acts and earlier.may_precede(position):
                return True
        return False


def _is_whole_array(parameter: Parameter) -> bool:
    place = code.target_of(parameter.subject)
    is_declared = place.type.kind is ir.Kind.ARRAY and code.root_of(place) is not None
    return is_declared and isinstance(parameter.count, ir.Constant)


def _at_most(count: ir.Expression, most: int) -> ir.Expression:
    return values.binary(ir.INT, "<=", values.convert(count, ir.SIZE), ir.Constant(ir.SIZE, most))


def outlines_from(
    function: AnalysedFunction, statements: tuple[ir.Statement, ...], headers: Headers
) -> Iterator[Outline]:
    """Those that start with the first statement, the longest first."""
    inliner, length = Inliner(function), 0
    with suppress(CannotOutline):
        for statement in statements[:MAX_STATEMENTS]:
            if inliner.known is None and not inliner.has_open_jumps:
                break
            inliner.add(statement)
            length += 1
    shorter = [end for end in range(1, length) if function.leads_to_calls(statements[end - 1])]
    for end in reversed([*shorter[:_MOST_SHORTER], length]) if inliner.calls and length else ():
        with suppress(CannotOutline):
            yield _outline(function, statements[:end], headers)


def _outline(
    function: AnalysedFunction, originals: tuple[ir.Statement, ...], headers: Headers
) -> Outline:
    inliner = Inliner(function)
    for statement in originals:
        inliner.add(statement)
    inside = {id(node) for node in code.walk(originals)}
    outside = [node for node in function.nodes if id(node) not in inside]
    is_last = originals[-1] is code.parts_of(function.tree.body)[-1]
    ends_function = inliner.known is None or (is_last and function.tree.result.kind is ir.Kind.VOID)
    if not inliner.calls or inliner.has_open_jumps:
        raise CannotOutline
    # Where the bundle returns, the statements stay as they are. Else they move into a block.
    if not ends_function and _are_needed_outside(originals, outside):
        raise CannotOutline
    body = _with_own_copies(function, originals, inliner.statements, outside, ends_function)
    body = simplified(body, lambda variable: variable.frame > 0)
    uses = Uses(body)
    events: list[Event] = [*inliner.calls, *map(_access, uses.all)]
    events += (SiteEnd((), call.at, None, 0, None, False) for call in inliner.calls)
    handlers = list(inliner.fatal_handlers.values())
    is_alike = len(handlers) == len(inliner.calls) and all(h == handlers[0] for h in handlers)
    return Outline(
        function,
        originals[0],
        Trace(events),
        originals,
        body,
        uses,
        headers,
        list(dict.fromkeys(inliner.helpers)),
        ends_function,
        inliner.unordered_at,
        handlers[0] if is_alike and not inliner.has_dropped_code else None,
    )


def _access(use: Use) -> Access:
    written = values.Unknown(use.place.type, "") if use.is_write else None
    return Access((), use.position.at, None, 0, use.location, use.place, written)


def _are_needed_outside(originals: tuple[ir.Statement, ...], outside: list[ir.Node]) -> bool:
    declared = {node.variable for node in code.walk(originals) if isinstance(node, ir.Declare)}
    is_named = any(isinstance(node, ir.Name) and node.variable in declared for node in outside)
    return is_named or any(isinstance(node, ir.Label) for node in code.walk(originals))


def _with_own_copies(
    function: AnalysedFunction,
    originals: tuple[ir.Statement, ...],
    body: list[ir.Statement],
    outside: list[ir.Node],
    ends_function: bool,
) -> list[ir.Statement]:
    """A variable of the function's that nothing reads afterwards need not be handed back."""
    begin, loops = originals[0].at.begin, function.loops_around(originals[0])
    if loops and loops[0] is originals[0]:
        loops = loops[1:]
    # What a lambda captures, and the length of an array, are not in the tree.
    later_words = function.source.words(originals[-1].at.end, function.tree.body.at.end)
    copies: dict[ir.Variable, ir.Name] = {}
    start: list[ir.Statement] = []
    for variable in dict.fromkeys(map(code.root_of, code.places_written(body))):
        if not variable or variable.frame or variable.escapes or variable in function.cleaned_up:
            continue
        named = [
            node for node in outside if isinstance(node, ir.Name) and node.variable == variable
        ]
        is_renewed = not (function.has_labels or loops) or (
            not function.has_labels and variable.scope.start > loops[0].body.at.begin
        )
        is_read_later = variable.name in later_words or any(n.at.begin >= begin for n in named)
        is_dead = ends_function or (is_renewed and not is_read_later)
        is_unset = not named and ir.Declare(variable, None) in outside and is_renewed
        if variable.storage is ir.Storage.LOCAL and is_dead:
            if is_unset or variable.type.is_scalar:
                copies[variable] = ir.Name(variable.type, replace(variable, frame=1))
            if variable.type.is_scalar and not (is_unset or is_set_before_use(variable, body)):
                old = ir.Load(variable.type, ir.Name(variable.type, variable))
                start.append(code.assignment(copies[variable], old))

    def renamed(node: ir.Node) -> ir.Node | None:
        return copies.get(node.variable) if isinstance(node, ir.Name) else None

    return [*start, *(code.mapped(statement, renamed) for statement in body)]
