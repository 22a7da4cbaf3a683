"""What variables are known to hold at one point of the inlined code."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.locations import Location, locate, overlap
from bundlegen.suggest.outline.code import root_of

# None where control cannot be.
Known = Mapping[ir.Variable, ir.Expression] | None


@dataclass(frozen=True)
class Status(ir.Constant):
    """What a stub returns, in the case that is being inlined: success."""

    call: int = -1


def joined(paths: Iterable[Known]) -> Known:
    """What holds on all of them."""
    reached = [path for path in paths if path is not None]
    if not reached:
        return None
    first, *others = reached
    found = {}
    for variable, value in first.items():
        alternatives = [other.get(variable) for other in others]
        if all(each == value for each in alternatives):
            found[variable] = value
        elif isinstance(value, ir.Constant) and all(
            isinstance(each, ir.Constant) and each.value == value.value for each in alternatives
        ):
            found[variable] = ir.Constant(value.type, value.value)
    return found


def after_write(known: Known, place: ir.Expression) -> Known:
    if known is None:
        return None
    return {
        variable: value
        for variable, value in known.items()
        if variable != root_of(place)
        and not any(may_share(load.place, place) for load in values.loads_in(value))
    }


def may_share(one: ir.Expression, other: ir.Expression) -> bool:
    """Whether the variables, or the objects, that two places lie in may be the same."""
    roots = root_of(one), root_of(other)
    if any(root and not root.escapes and root.storage is ir.Storage.LOCAL for root in roots):
        return roots[0] == roots[1]
    return overlap(Location(locate(one).root), Location(locate(other).root))
