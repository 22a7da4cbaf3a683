"""The initializers by which generated code describes buffers and functions to the runtime.

`holder` is how the template reaches the members of a frame or a struct, such as `ms->`.
"""

from bundlegen.backends.c import names
from bundlegen.backends.c.types import bounds
from bundlegen.model.interface import Content, Direction, Side
from bundlegen.model.types import Constant
from bundlegen.plan.buffers import Buffer
from bundlegen.plan.frames import Field, Role
from bundlegen.plan.functions import FunctionPlan
from bundlegen.plan.sizes import (
    Computed,
    Size,
    SizeOfString,
    SizeOfTarget,
    SizeOfType,
    ValueOf,
)

Members = dict[str, object]  # of a designated initializer

_CHECKED = {
    "+": "bundlegen_size_checked_sum",
    "-": "bundlegen_size_checked_difference",
    "*": "bundlegen_size_checked_product",
    "/": "bundlegen_size_checked_quotient",
}


def size(value: Size, holder: str) -> str:
    match value:
        case Constant():
            return value.text
        case ValueOf():
            return f"(size_t){holder}{value.name}"
        case Computed():
            operands = f"{size(value.left, holder)}, {size(value.right, holder)}"
            return f"{_CHECKED[value.operator]}({operands})"
        case SizeOfTarget():
            return f"sizeof *{holder}{value.name}"
        case SizeOfType():
            return f"sizeof({value.type.declare(bounds(value.dimensions))})"
        case SizeOfString():
            return holder + names.string_size(value.name) if value.is_in_frame else "0"


def buffer(planned: Buffer, holder: str) -> Members:
    """All members of a bundlegen_buffer_declaration, in order."""
    return {
        "pointer": f"&{holder}{planned.name}",
        "flags": " | ".join(_buffer_flags(planned)),
        "count": size(planned.count, holder),
        "size": size(planned.size, holder),
        "multiple_of": size(planned.element, holder),
        "deep": f"&{names.deep_struct(planned.deep_struct)}" if planned.deep_struct else "NULL",
    }


def field(function: FunctionPlan, planned: Field) -> str:
    """What is inside the braces of a bundlegen_field."""
    frame = names.frame_type(function.name)
    place = f"BUNDLEGEN_FIELD({frame}, {names.member(planned)})"
    if planned.role is Role.ADDRESS:
        return f"{place}, 0, BUNDLEGEN_POINTER"
    if planned.role is not Role.BUFFER:
        return f"{place}, 0, 0"
    copied = function.buffers[function.buffer_index(planned.name)]
    flags = ["BUNDLEGEN_POINTER", *_buffer_flags(copied)]
    if copied.deep_struct:
        flags.append("BUNDLEGEN_DEEP")
    return f"{place}, {size(copied.target, f'(({frame} *)0)->')}, {' | '.join(flags)}"


def function(planned: FunctionPlan, side: Side) -> Members:
    """A bundlegen_function, as the code of `side` has it."""
    members = _identity(planned) | _layout(planned) | _callbacks(planned, side)
    if planned.source.lazy and planned.invalidated_caches and side is Side.UNTRUSTED:
        bits = sorted({index % 64 for index in planned.invalidated_caches})
        members["invalidated_caches"] = " | ".join(f"1ULL << {bit}" for bit in bits)
    if cache := planned.source.memoize:
        if planned.cache is not None:
            members["cache.index"] = planned.cache
        elif side is Side.TRUSTED:
            members["cache.state"] = f"&{names.cache(planned.name)}"
            members["cache.entries"] = names.entries(planned.name)
        members["cache.capacity"] = cache.capacity
        members["cache.is_lru"] = 1 if cache.policy == "lru" else 0
    return members


def _buffer_flags(planned: Buffer) -> list[str]:
    return _set_flags(
        BUNDLEGEN_IN=Direction.IN in planned.direction,
        BUNDLEGEN_OUT=Direction.OUT in planned.direction,
        BUNDLEGEN_STRING=planned.content is not Content.BYTES,
        BUNDLEGEN_WITH_LENGTH=planned.length is not None,
    )


def _set_flags(**flags: bool) -> list[str]:
    return [flag for flag, is_set in flags.items() if is_set]


def _identity(planned: FunctionPlan) -> Members:
    members: Members = {}
    if planned.is_marked:
        members = {"name": f'"{planned.name}"', "id": planned.id}
    members["sdk_id"] = planned.sdk_id
    if flags := _set_flags(
        BUNDLEGEN_DIRECT=planned.source.direct,
        BUNDLEGEN_BUNDLE=planned.is_bundle,
        BUNDLEGEN_WRITES_BACK=planned.writes_back,
        BUNDLEGEN_DEFERRED=planned.source.deferred,
        BUNDLEGEN_LAZY=planned.source.lazy,
    ):
        members["flags"] = " | ".join(flags)
    return members


def _layout(planned: FunctionPlan) -> Members:
    frame, frame_type = planned.frame, names.frame_type(planned.name)
    members: Members = {}
    if frame.fields:
        members["frame_size"] = f"sizeof({frame_type})"
    if frame.result:
        members["result_size"] = f"sizeof({frame.result.type.declare()})"
    if frame.errno:
        members["errno_end"] = f"offsetof({frame_type}, {names.member(frame.errno)}) + sizeof(int)"
    if planned.is_marked:
        members["fields"] = names.fields(planned.name)
        members["field_count"] = 1 + len(frame.arguments)
    if planned.buffers:
        members["buffer_count"] = len(planned.buffers)
    return members


def _callbacks(planned: FunctionPlan, side: Side) -> Members:
    name = planned.name
    members: Members = {}
    if planned.buffers:
        members["describe_buffers"] = names.describe_buffers(name)
    if planned.has_lengths:
        members["apply_lengths"] = names.apply_lengths(name)
    if side is planned.source.side:
        members["run"] = names.run(name)
        if planned.runs_from_columns:
            members["run_many"] = names.run_many(name)
    elif planned.frame.padded_arguments:
        members["clear_padding"] = names.clear_padding(name)
    if planned.invalidations and planned.source.side is Side.UNTRUSTED and side is Side.TRUSTED:
        members["invalidate"] = names.invalidate(name)
    return members
