"""Which side each source belongs to. A source that could be either belongs to none."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from bundlegen.model.interface import Interface, Side
from bundlegen.suggest.frontend.flags import include_folders
from bundlegen.suggest.frontend.reader import generated_name
from bundlegen.suggest.frontend.units import Linkage, Unit


def side_by_header(unit: Unit, interface: Interface) -> Side | None:
    names = unit.file_names
    if (unit.command.language or "").endswith("cpp-output"):
        markers = re.findall(rb'(?m)^# \d+ "(.*)"', Path(unit.command.file).read_bytes())
        names = frozenset(os.path.basename(os.fsdecode(path)) for path in markers)
    sides = [side for side in Side if generated_name(interface, side, ".h") in names]
    return sides[0] if len(sides) == 1 else None


def evident_side(unit: Unit, interface: Interface) -> Side | None:
    """By what the unit itself shows."""
    if side := side_by_header(unit, interface):
        return side
    if _uses_sdk_libc(unit):
        return Side.TRUSTED
    return Side.UNTRUSTED if "main" in _exported(unit) else None


def assign_sides(units: Sequence[Unit], interface: Interface) -> dict[Unit, set[Side]]:
    """The sides that each unit could be linked into, by the symbols that it offers and needs."""
    evident = {unit: side for unit in units if (side := evident_side(unit, interface))}
    provided = {side: set[str]() for side in Side}
    for unit, side in evident.items():
        provided[side].update(_exported(unit))
    offering = defaultdict(list)
    for unit in units:
        for symbol in () if unit in evident else _exported(unit):
            offering[symbol].append(unit)

    found = {unit: {evident[unit]} if unit in evident else set() for unit in units}
    for side in Side:
        wanted = [f.name for f in interface.ecalls + interface.ocalls if f.side is side]
        wanted += (s for unit in evident if evident[unit] is side for s in _needed(unit))
        seen = provided[side] | {f.name for f in interface.functions if f.side is not side}
        while wanted:
            if (symbol := wanted.pop()) not in seen:
                seen.add(symbol)
                for unit in offering[symbol]:
                    if side not in found[unit]:
                        found[unit].add(side)
                        wanted += _needed(unit)
    _add_callers(found, interface)
    return found


def _add_callers(found: dict[Unit, set[Side]], interface: Interface) -> None:
    """A unit that nothing calls belongs to the side that alone defines what it calls."""
    has_sdk_enclave = any(map(_uses_sdk_libc, found))
    defining: dict[str, set[Side]] = defaultdict(set)
    for unit, sides in found.items():
        for symbol in _exported(unit):
            defining[symbol] |= sides or set(Side)
    # Under the name of an ecall or an ocall, it is the other side that calls a stub.
    defining.update((f.name, set(Side) - {f.side}) for f in interface.functions)
    for unit, sides in found.items():
        if not sides and has_sdk_enclave:
            sides.add(Side.UNTRUSTED)
        elif not sides:
            sides.update(*(defining[s] for s in _needed(unit) if len(defining[s]) == 1))


def _uses_sdk_libc(unit: Unit) -> bool:
    folders = include_folders(unit.command.flags, unit.command.directory)
    return any(os.path.basename(folder) == "tlibc" for folder in folders)


def _exported(unit: Unit) -> Iterator[str]:
    definitions = unit.definitions.values()
    return (item.symbol for item in definitions if item.linkage is Linkage.EXTERNAL)


def _needed(unit: Unit) -> Iterator[str]:
    """Less the system's functions, which an enclave often defines for itself."""
    return (symbol for symbol, declared in unit.declarations.items() if not declared.is_system)
