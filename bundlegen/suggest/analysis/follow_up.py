"""Whether a getter is safe to call right after another ecall, though the program might not have.

It is, if that ecall has surely met all that the getter demands, and has changed none of it.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from bundlegen.model.interface import Function, Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.demands import Demand, Reading, possible_demands, sure_demands
from bundlegen.suggest.analysis.effects import regions_overlap
from bundlegen.suggest.analysis.pointers.frames import Access
from bundlegen.suggest.analysis.pointers.regions import regions_of
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.frontend.units import Definition


class FollowUps:
    def __init__(self, project: Project) -> None:
        self._project, self._enclave = project, project.sides[Side.TRUSTED]
        self._sure_demands = cache(lambda ecall: sure_demands(self._enclave, ecall))

    def why_unsafe(self, first: Function, getter: Function, given: Sequence[int]) -> str | None:
        """`given` has the position of a parameter of `first` for each of the getter's."""
        earlier, later = map(self._project.definition_of, (first, getter))
        if not (earlier and earlier.tree and later and later.tree and self._enclave.pointers):
            return "the enclave's pointers were not followed"
        parameters = [earlier.tree.parameters[position] for position in given]
        if not all(map(_fits, parameters, later.tree.parameters)):
            return "an argument would change on its way"
        arguments = [ir.Load(each.type, ir.Name(each.type, each)) for each in parameters]
        relied_on: list[ir.Expression] = []
        demands = possible_demands(self._enclave, later, arguments)
        if not _are_met(demands, self._sure_demands(earlier), relied_on):
            return f"it follows a pointer or an index that `{first.name}` may not have followed"
        parts = (part for term in relied_on for part in term.walk())
        searches = [part.function for part in parts if isinstance(part, Reading)]
        if any(self._changes(first, getter, searches)):
            return f"`{first.name}` may free what it reads, or change the way there"
        return None

    def _changes(
        self, first: Function, getter: Function, searches: list[Definition]
    ) -> Iterator[bool]:
        """`searches` are the functions whose results the getter must get as `first` got them."""
        pointers, program = self._enclave.pointers, self._enclave.program
        assert pointers
        searching = program.reachable(searches)
        yield any(function in pointers.indirect for function in searching)

        def leads_on(read: Access) -> bool:
            return read.is_followed or read.function in searching

        def frees(write: Access) -> bool:
            return write.size is None

        pairs = (
            (
                regions_of(pointers, getter.name, False, leads_on),
                regions_of(pointers, first.name, True),
            ),
            (
                regions_of(pointers, getter.name, False),
                regions_of(pointers, first.name, True, frees),
            ),
        )
        for reads, writes in pairs:
            yield any(regions_overlap(read, write) for read in reads for write in writes)


def _fits(given: ir.Variable, wanted: ir.Variable) -> bool:
    if given.type.is_integral and wanted.type.is_integral:
        return wanted.type.holds_all_of(given.type)
    return given.type.kind is wanted.type.kind is ir.Kind.POINTER


def _are_met(demands: Sequence[Demand], met: list[Demand], relied_on: list[ir.Expression]) -> bool:
    for demand in (each for each in demands if not _is_always_met(each.term)):
        same = (each for each in met if each.term == demand.term)
        match = next((each for each in same if set(each.path) <= set(demand.path)), None)
        # Following a function inside relies on less, since what it only returns may change.
        inside: list[ir.Expression] = []
        if demand.inner and _are_met(demand.inner, met, inside):
            relied_on += inside
        elif match:
            relied_on += (match.term, *match.path)
        else:
            return False
    return True


def _is_always_met(term: ir.Expression) -> bool:
    match term:
        case ir.Element(ctype, ir.Address(_, array), ir.Constant(_, index)):
            is_array = array.type.kind is ir.Kind.ARRAY and ctype.size > 0
            return is_array and 0 <= index < array.type.size // ctype.size
    return term == values.TRUE
