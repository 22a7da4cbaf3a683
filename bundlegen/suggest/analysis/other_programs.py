"""A build may make several programs, of which only some call the enclave."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bundlegen.model.interface import Interface
from bundlegen.plan.names import identifier
from bundlegen.suggest.frontend.units import Linkage, Unit


def of_other_programs(host: Sequence[Unit], interface: Interface) -> set[Unit]:
    """The host's units that a linker needs only for programs that make no ecall."""
    mains = [unit for unit in host if "main" in _defined(unit)]
    if len(mains) < 2:
        return set()
    defining = defaultdict(list)
    for unit in (each for each in host if each not in mains):
        for symbol in _defined(unit):
            defining[symbol].append(unit)
    names = "|".join(f.name for f in interface.functions)
    # A library that is loaded at run time may make ecalls too.
    may_cross = re.compile(rf"({identifier(interface.name)}_)?({names})(_\w+)?|sgx_\w+|dl\w*sym")
    others: set[Unit] = set()
    for main in mains:
        linked = _linked_with([main], defining)
        if not any(may_cross.fullmatch(s) for unit in linked for s in unit.declarations):
            others |= linked
    if others.issuperset(mains):
        return set()
    # Nothing has to name a constructor, so its unit may be in any of the programs.
    rest = (u for u in host if u not in others or (u.constructors and u not in mains))
    return others - _linked_with(rest, defining)


def _linked_with(roots: Iterable[Unit], defining: Mapping[str, list[Unit]]) -> set[Unit]:
    pending = list(roots)
    found = set(pending)
    for unit in pending:
        symbols = (*unit.declarations, *unit.variables)
        new = {each for symbol in symbols for each in defining.get(symbol, ())} - found
        found |= new
        pending += new
    return found


def _defined(unit: Unit) -> Iterator[str]:
    yield from (s for s, each in unit.definitions.items() if each.linkage is not Linkage.INTERNAL)
    yield from (s for s, each in unit.storage.items() if not each.is_internal)
