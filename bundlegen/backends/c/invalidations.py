"""What fills the pattern of an invalidation, and the mask of the fields that are compared."""

from collections.abc import Iterable

from bundlegen.backends.c import names
from bundlegen.model.types import Constant
from bundlegen.plan.frames import Field
from bundlegen.plan.functions import FunctionPlan
from bundlegen.plan.invalidations import Comparison, Condition, IsIntegral, Match, Transfer


def store(writer: FunctionPlan, match: Match, pattern: str, frame: str, buffers: str) -> str:
    place, source = f"{pattern}.{names.member(match.field)}", match.source
    value = source.text if isinstance(source, Constant) else frame + names.member(source)
    match match.transfer:
        case Transfer.ASSIGN:
            return f"{place} = {value};"
        case Transfer.CONVERT:
            return f"{place} = (__typeof__({place})){value};"
        case Transfer.COPY_BYTES:
            return f"__builtin_memcpy(&{place}, &{value}, sizeof {place});"
        case Transfer.ADDRESS:
            return f"bundlegen_bytes_put_word(&{place}, (uintptr_t){value});"
        case Transfer.DIGEST:
            assert isinstance(source, Field)
            buffer = f"&{buffers}[{writer.buffer_index(source.name)}]"
            return f"bundlegen_bytes_put_word(&{place}, bundlegen_cache_record_digest({buffer}));"


def mask(comparisons: Iterable[Comparison]) -> str:
    bits = (f"BUNDLEGEN_COMPARE({item.position}, {_counts(item)})" for item in comparisons)
    return " | ".join(bits) or "0"


def _counts(comparison: Comparison) -> str:
    if comparison.conditions is None:
        return "0"
    return " && ".join(map(_condition, comparison.conditions)) or "1"


def _condition(condition: Condition) -> str:
    if isinstance(condition, IsIntegral):
        return f"BUNDLEGEN_IS_EXACT({condition.type.declare()})"
    sizes = (f"sizeof((({condition.name} *)0)->{member})" for member in condition.members)
    return f"sizeof({condition.name}) == {' + '.join(sizes)}"
