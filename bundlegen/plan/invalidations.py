"""Which entries of a cache are dropped: those whose fields equal the values of a pattern."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Direction, Function, Invalidation, Side, Special, Variable
from bundlegen.model.types import Constant, CType, Kind, Sibling
from bundlegen.plan.frames import Field, Frame, Role, plan_frame


@dataclass(frozen=True, slots=True)
class IsIntegral:
    """A header's type is an integer or a pointer."""

    type: CType


@dataclass(frozen=True, slots=True)
class IsUnpadded:
    """A struct is no larger than its members."""

    name: str
    members: tuple[str, ...]


Condition = IsIntegral | IsUnpadded


@dataclass(frozen=True, slots=True)
class Comparison:
    """Bytes are compared, so a field counts only if equal values are sure to have equal bytes."""

    position: int  # 0 for the result, then the parameters from 1
    conditions: tuple[Condition, ...] | None  # it counts if all of them hold; with None, never


class Transfer(Enum):
    """How a value gets into the pattern."""

    ASSIGN = auto()
    CONVERT = auto()
    COPY_BYTES = auto()
    ADDRESS = auto()
    DIGEST = auto()  # of what the writer's buffer holds


@dataclass(frozen=True, slots=True)
class Match:
    field: Field  # of the memoized function
    source: Field | Constant  # of the writer
    transfer: Transfer
    comparison: Comparison

    @property
    def needs_result(self) -> bool:
        """The others are taken before the call, which may write to its buffers."""
        return isinstance(self.source, Field) and self.source.role is Role.RESULT


@dataclass(frozen=True, slots=True)
class Pattern:
    """One item of `invalidates` or of `prefetches`."""

    target: str
    matches: tuple[Match, ...]  # with none, the whole cache goes

    @property
    def comparisons(self) -> tuple[Comparison, ...]:
        return tuple(match.comparison for match in self.matches)


def plan_key(function: Function, definitions: Definitions) -> tuple[Comparison, ...]:
    """All inputs of a memoized function."""
    return tuple(
        Comparison(position, _conditions_for(parameter, definitions))
        for position, parameter in _inputs(function)
    )


def plan_pattern(
    item: Invalidation,
    writer: Function,
    writers_frame: Frame,
    target: Function,
    definitions: Definitions,
) -> Pattern:
    frame = plan_frame(target, definitions)
    matches = []
    for position, wanted, operand in _operands(item, target):
        if operand is Special.ANY or (wanted.copy and _may_overwrite_inputs(writer)):
            continue
        field = frame.argument(wanted.name) if position else frame.result
        source = _source(operand, writers_frame)
        assert field and source
        comparison = Comparison(position, _conditions_for(wanted, definitions))
        matches.append(Match(field, source, _transfer(wanted, source, definitions), comparison))
    return Pattern(target.name, tuple(matches))


def _may_overwrite_inputs(writer: Function) -> bool:
    """An ocall invalidates once it is back, and its outputs may lie over its inputs."""
    copies = (parameter.copy for parameter in writer.parameters if parameter.copy)
    return writer.side is Side.UNTRUSTED and any(Direction.OUT in c.direction for c in copies)


def _inputs(function: Function) -> list[tuple[int, Variable]]:
    return [(i, item) for i, item in enumerate(function.parameters, 1) if item.is_input]


def _operands(
    item: Invalidation, target: Function
) -> Iterator[tuple[int, Variable, Sibling | Constant | Special]]:
    if item.result is not None:
        yield 0, Variable("", target.result, target.span), item.result
    if item.key is not None:
        for (position, parameter), operand in zip(_inputs(target), item.key, strict=True):
            yield position, parameter, operand


def _source(operand: Sibling | Constant | Special, writer: Frame) -> Field | Constant | None:
    if isinstance(operand, Constant):
        return operand
    return writer.argument(operand.name) if isinstance(operand, Sibling) else writer.result


def _transfer(wanted: Variable, source: Field | Constant, definitions: Definitions) -> Transfer:
    if wanted.copy:
        return Transfer.DIGEST
    if wanted.is_pointer:
        return Transfer.ADDRESS
    if definitions.is_aggregate(wanted.type):
        return Transfer.COPY_BYTES
    if isinstance(source, Constant) or source.type.pointers:
        return Transfer.CONVERT
    return Transfer.ASSIGN if source.type.base == wanted.type.base else Transfer.CONVERT


def _conditions_for(wanted: Variable, definitions: Definitions) -> tuple[Condition, ...] | None:
    if wanted.copy is None:
        return () if wanted.is_pointer else _conditions(wanted.type, definitions)
    if wanted.isptr or wanted.isary or (wanted.type.kind is Kind.FOREIGN and wanted.copy.size):
        return None
    return _conditions(wanted.type if wanted.dimensions else wanted.type.pointee(), definitions)


def _conditions(ctype: CType, definitions: Definitions) -> tuple[Condition, ...] | None:
    """Each struct is visited once, however many members hold it."""
    found: dict[str, Condition] = {}
    pending = [ctype]
    while pending:
        part = pending.pop()
        if part.pointers or part.kind in (Kind.VOID, Kind.INTEGER, Kind.ENUM):
            continue
        record = definitions.record(part)
        if record is None and part.kind is Kind.FOREIGN:
            found.setdefault(part.base, IsIntegral(part.qualified(False)))
        elif record is None or record.keyword == "union":
            return None
        elif record.name not in found:
            found[record.name] = IsUnpadded(record.name, tuple(m.name for m in record.members))
            pending += (member.type for member in reversed(record.members))
    return tuple(found.values())
