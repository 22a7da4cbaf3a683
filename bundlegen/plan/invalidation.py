"""What `invalidates` compares: a frame of the memoized function, and which of its fields count."""

from typing import NamedTuple

from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Function, Invalidation, Special, Variable
from bundlegen.model.types import Constant, CType, Kind, Sibling

Operand = Sibling | Constant | Special


class Pattern(NamedTuple):
    target: str
    variable: str  # empty if the whole cache goes
    before: list[str]  # statements ahead of the call, which may write to its buffers
    after: list[str]
    fields: str


def exactness(ctype: CType, definitions: Definitions) -> str:
    """A C condition: whether equal values of this type are sure to have equal bytes."""
    if ctype.pointers or ctype.kind in (Kind.VOID, Kind.INTEGER, Kind.ENUM):
        return "1"
    record = definitions.record(ctype)
    if record is None:
        plain = ctype.qualified(False).declare()
        return f"BUNDLEGEN_IS_EXACT({plain})" if ctype.kind is Kind.FOREIGN else "0"
    if record.keyword == "union":
        return "0"
    sizes = " + ".join(f"sizeof((({record.name} *)0)->{item.name})" for item in record.members)
    parts = [f"sizeof({record.name}) == {sizes}"]
    parts += (exactness(member.type, definitions) for member in record.members)
    return "0" if "0" in parts else " && ".join(dict.fromkeys(p for p in parts if p != "1"))


def _is_exact(wanted: Variable, definitions: Definitions) -> str:
    if wanted.copy is None:
        return "1" if wanted.is_pointer else exactness(wanted.type, definitions)
    if wanted.isptr or wanted.isary or (wanted.type.kind is Kind.FOREIGN and wanted.copy.size):
        return "0"
    return exactness(wanted.type if wanted.dimensions else wanted.type.pointee(), definitions)


def _fields(compared: list[tuple[int, Variable]], definitions: Definitions) -> str:
    bits = (f"BUNDLEGEN_COMPARE({i}, {_is_exact(item, definitions)})" for i, item in compared)
    return " | ".join(bits) or "0"


def _inputs(function: Function) -> list[tuple[int, Variable]]:
    """Each with its field's number."""
    return [(i, item) for i, item in enumerate(function.parameters, 1) if item.is_input]


def whole_key(function: Function, definitions: Definitions) -> str:
    return _fields(_inputs(function), definitions)


def pattern(
    item: Invalidation, number: int, writer: Function, target: Function, definitions: Definitions
) -> Pattern:
    pairs: list[tuple[int, Variable, Operand]] = []
    if item.result is not None:
        pairs.append((0, Variable("retval", target.result, target.span), item.result))
    if item.key is not None:
        pairs += [(*pair, given) for pair, given in zip(_inputs(target), item.key, strict=True)]
    pairs = [pair for pair in pairs if pair[2] is not Special.ANY]
    variable = f"bundlegen_pattern_{number}" if pairs else ""
    found = Pattern(target.name, variable, [], [], _fields([p[:2] for p in pairs], definitions))
    for _, wanted, operand in pairs:
        step = _store(f"{variable}.{wanted.name}", wanted, operand, writer, definitions)
        (found.after if operand is Special.RETURN else found.before).append(step)
    return found


def _store(
    place: str, wanted: Variable, operand: Operand, writer: Function, definitions: Definitions
) -> str:
    if isinstance(operand, Constant):
        value = operand.text
    else:
        value = f"ms->{operand.name}" if isinstance(operand, Sibling) else "ms->retval"
    if wanted.copy:
        assert isinstance(operand, Sibling)
        index = [item.name for item in writer.parameters if item.copy].index(operand.name)
        digest = f"bundlegen_cache_record_digest(&bundlegen_this->buffers[{index}])"
        return f"bundlegen_bytes_put_word(&{place}, {digest});"
    if wanted.is_pointer:
        return f"bundlegen_bytes_put_word(&{place}, (uintptr_t){value});"
    if definitions.is_aggregate(wanted.type):
        return f"__builtin_memcpy(&{place}, &{value}, sizeof {place});"
    given = next((p.type for p in writer.parameters if Sibling(p.name) == operand), writer.result)
    if not isinstance(operand, Constant) and given.base == wanted.type.base and not given.pointers:
        return f"{place} = {value};"
    return f"{place} = (__typeof__({place})){value};"
