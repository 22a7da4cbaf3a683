"""Names the functions of a trace, and gathers those of all instances of one enclave."""

import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bundlegen.diagnostics.span import NOWHERE
from bundlegen.model.interface import Function, Variable
from bundlegen.model.sdk_files import is_sdk_function
from bundlegen.model.types import CType, Kind
from bundlegen.profile.declarations import SIDES, Declarations, number_of, side_of, usual_import
from bundlegen.profile.schema import ECALL, OCALL

_UNKNOWN_TYPE = CType("...", Kind.FOREIGN)
_UNKNOWN_PARAMETERS = (Variable("", _UNKNOWN_TYPE, NOWHERE),)


@dataclass(eq=False, slots=True)
class Callee:
    """A function in one way of calling it: what a report has a row for."""

    interface: str
    side: str
    kind: str  # call, bundle, batch, graph or async
    function: str
    declaration: Function | None
    declarations: Declarations | None  # of its whole interface
    name: str = ""  # unique in the trace

    @property
    def model(self) -> Function:
        """Its declaration, or else one with just its name and its side."""
        side, public = SIDES[self.side], self.side == ECALL
        return self.declaration or Function(
            self.function, side, _UNKNOWN_TYPE, _UNKNOWN_PARAMETERS, NOWHERE, public=public
        )

    @property
    def imported_from(self) -> str | None:
        if self.declarations:
            return self.declarations.imports.get(self.function)
        return usual_import(self.function)

    @property
    def has_storable_result(self) -> bool:
        """False if that is not known."""
        return bool(self.declarations and self.function in self.declarations.storable)

    @property
    def is_sdks(self) -> bool:
        return is_sdk_function(self.model)

    @property
    def is_lazy_queue(self) -> bool:
        """Whether it is the runtime's name for lazy ecalls that cross by themselves."""
        return (self.kind, self.function, self.declaration) == ("bundle", "lazy_calls", None)

    @property
    def is_single(self) -> bool:
        """Whether it is one call of the function, which the caller waits for."""
        return self.kind in ("call", "bundle") and not self.is_lazy_queue


class _Row(NamedTuple):
    id: int
    side: str
    kind: str
    number: int | None
    name: str | None


@dataclass(slots=True)
class _Enclave:
    id: int
    file: str | None
    interface: str | None
    ocalls: int | None
    rows: list[_Row] = field(default_factory=list)


class Catalogue(NamedTuple):
    callees: dict[int, Callee]  # by the ids of the table `functions`
    interfaces: list[Declarations]  # those that describe an enclave
    misfits: list[str]  # a complaint for each given one that does not
    files: dict[str, set[str]]  # the built enclaves, by `Callee.interface`


def read_catalogue(database: sqlite3.Connection, given: Sequence[Declarations]) -> Catalogue:
    """An interface that is given counts before one that the trace has kept."""
    rows = database.execute("SELECT name, declarations FROM interfaces")
    kept = [Declarations.from_json(name, text) for name, text in rows]
    enclaves = [enclave for enclave in _enclaves(database) if enclave.rows]
    by_id: dict[int, Callee] = {}
    distinct: dict[tuple[str, ...], Callee] = {}
    used: list[Declarations] = []
    files = defaultdict(set)
    for enclave in enclaves:
        interface = _choose(enclave, given) or _choose(enclave, kept)
        if interface and not any(interface is other for other in used):
            used.append(interface)
        stem = os.path.basename(enclave.file or "enclave").partition(".")[0]
        label = interface.name if interface else enclave.interface or stem
        files[label].add(enclave.file or "")
        declared = _index(interface)
        for row in enclave.rows:
            found = declared.get((row.side, row.name if row.number is None else row.number))
            function = found.name if found else str(row.name or f"{row.side}_{row.number}")
            is_bundle = found and number_of(found) is None and row.kind == "call"
            kind = "bundle" if is_bundle else row.kind
            key = (label, row.side, kind, function)
            by_id[row.id] = distinct.setdefault(key, Callee(*key, found, interface))
    _name(list(distinct.values()))
    misfits = [
        f"{interface.name}.edl describes no enclave of the trace: {_why_not(enclaves, interface)}"
        for interface in given
        if enclaves and not any(interface is other for other in used)
    ]
    return Catalogue(by_id, used, misfits, files)


def apply_interfaces(database: sqlite3.Connection, given: Sequence[Declarations]) -> list[str]:
    """Keeps the interfaces and their names in a new trace. Gives the complaints."""
    catalogue = read_catalogue(database, given)
    for interface in catalogue.interfaces:
        row = (interface.name, interface.to_json())
        database.execute("INSERT INTO interfaces VALUES (?, ?)", row)
    named = [(c.function, c.kind, key) for key, c in catalogue.callees.items() if c.declaration]
    database.executemany("UPDATE functions SET name = ?, kind = ? WHERE id = ?", named)
    return catalogue.misfits


def _enclaves(database: sqlite3.Connection) -> list[_Enclave]:
    rows = database.execute("SELECT id, file, interface, ocalls FROM enclaves")
    enclaves = {row[0]: _Enclave(*row) for row in rows}
    for enclave, *row in database.execute(
        "SELECT enclave, id, side, kind, number, name FROM functions"
    ):
        if row[1] not in (ECALL, OCALL):
            raise ValueError("a function has no side")
        enclaves[enclave].rows.append(_Row(*row))
    return list(enclaves.values())


def _index(interface: Declarations | None) -> dict[tuple[str, str | int | None], Function]:
    functions = interface.functions if interface else ()
    return {
        (side_of(f), key): f for f in functions for key in (f.name, number_of(f)) if key is not None
    }


def _choose(enclave: _Enclave, interfaces: Sequence[Declarations]) -> Declarations | None:
    fitting = [item for item in interfaces if not _mismatch(enclave, item)]
    if len(fitting) > 1:
        stem = os.path.basename(enclave.file or "").partition(".")[0]
        fitting = [item for item in fitting if item.name in (enclave.interface, stem)]
    return fitting[0] if fitting else None


def _why_not(enclaves: list[_Enclave], interface: Declarations) -> str:
    nearest = min(enclaves, key=lambda enclave: enclave.interface != interface.name)
    return _mismatch(nearest, interface) or "another EDL file fits as well"


def _mismatch(enclave: _Enclave, interface: Declarations) -> str | None:
    declared = _index(interface)
    for row in enclave.rows:
        if row.number is None:
            continue
        found = declared.get((row.side, row.number))
        if found is None:
            return f"it has no {row.side} number {row.number}"
        if row.name not in (None, found.name):
            return f"its {row.side} number {row.number} is {found.name}, but {row.name} ran"
    for row in enclave.rows:
        # A bundle may be newer than the EDL, but a marked function cannot be.
        if (
            row.side == ECALL
            and row.kind == "call"
            and row.name
            and (ECALL, row.name) not in declared
        ):
            return f"it has no ecall {row.name}"
    ocalls = sum(side_of(f) == OCALL and number_of(f) is not None for f in interface.functions)
    spare = any(f.marked for f in interface.functions)  # for the runtime's own ocall
    if enclave.ocalls is not None and not ocalls <= enclave.ocalls <= ocalls + spare:
        return f"it has {ocalls} ocalls, and the program has {enclave.ocalls}"
    return None


def _name(callees: list[Callee]) -> None:
    namesakes = defaultdict(list)
    for callee in callees:
        suffix = f"_{callee.kind}" if callee.kind in ("batch", "async") else ""
        namesakes[callee.function + suffix].append(callee)
    taken: Counter[str] = Counter()
    for plain, group in namesakes.items():
        for callee in group:
            name = plain if len(group) == 1 else f"{callee.interface}:{plain}"
            taken[name] += 1
            callee.name = name if taken[name] == 1 else f"{name}#{taken[name]}"
