"""What the inliner needs to know of operands: their order, their parts and their short forms."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.effects import Effects, Trait, regions_overlap
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.frontend.units import Unit
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.code import CannotOutline, Statements
from bundlegen.suggest.outline.known import may_share
from bundlegen.suggest.outline.simplify import simplified

MAX_INITIALISED_PARTS = 32


def are_independent(one: Sequence[ir.Node], other: Sequence[ir.Node], project: Project) -> bool:
    """Whether it is all the same which of two operands is evaluated first."""
    for writing, using in ((one, other), (other, one)):
        used = [n for n in code.walk(using) if isinstance(n, ir.Name | ir.Element)]
        if any(may_share(*pair) for pair in product(code.places_written(writing), used)):
            return False
    effects = (
        [project.effects_of(c.function) for c in code.calls_in(each)] for each in (one, other)
    )
    return all(commute(*pair) and commute(*pair[::-1]) for pair in product(*effects))


def commute(one: Effects, other: Effects) -> bool:
    """Whether the first leaves alone all that the second uses."""
    if one.crossings or one.why_other_than(Trait.LOOPS, Trait.LARGE_FRAME):
        return False
    return not any(regions_overlap(w, r) for w in one.writes for r in other.reads | other.writes)


def scalar_parts(
    place: ir.Expression, value: ir.Expression, unit: Unit
) -> list[tuple[ir.Expression, ir.Expression]]:
    """The assignments that an initialiser comes to."""
    parts = list(islice(_parts(place, value, unit), MAX_INITIALISED_PARTS + 1))
    if len(parts) > MAX_INITIALISED_PARTS:
        raise CannotOutline
    return parts


def _parts(
    place: ir.Expression, value: ir.Expression, unit: Unit
) -> Iterator[tuple[ir.Expression, ir.Expression]]:
    ctype = place.type
    if not isinstance(value, ir.Aggregate):
        if value.type != ctype or ctype.kind is ir.Kind.ARRAY:
            raise CannotOutline
        yield place, value
        return
    inner: Iterator[ir.Expression]
    if record := unit.records.get(ctype.name):
        inner = (ir.Member(f.type, place, f.name, f.offset) for f in record.fields)
    elif ctype.kind is ir.Kind.ARRAY and (element := ctype.element) and element.size:
        first = values.address_of(ir.Element(element, place, ir.Constant(ir.INT, 0)))
        array = ir.Address(first.type, place)
        indexes = range(ctype.size // element.size)
        inner = (ir.Element(element, array, ir.Constant(ir.INT, index)) for index in indexes)
    elif ctype.is_integral or ctype.kind is ir.Kind.POINTER:
        yield place, value.parts[0] if value.parts else ir.Constant(ctype, 0)
        return
    else:
        raise CannotOutline
    for position, part in enumerate(inner):
        given = value.parts[position : position + 1] or [ir.Aggregate(part.type, ())]
        yield from _parts(part, given[0], unit)


def as_one_value(statements: Statements, result: ir.Variable, frame: int) -> ir.Expression | None:
    """An expression that does all that a helper's statements do, and gives its result."""
    left = simplified(statements, lambda variable: variable.frame >= frame and variable != result)
    store = code.as_assignment(left[0]) if len(left) == 1 else None
    return store[1] if store and store[0] == result else None
