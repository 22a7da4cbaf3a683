"""All that the templates need to know of one function."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Direction, Function, Side
from bundlegen.plan import frames, invalidation
from bundlegen.plan.stubs import Stubs, stubs
from bundlegen.plan.text import comment_lines


class Numbers(NamedTuple):
    sdk_id: int
    id: int = 0  # among the marked functions of its side
    cache: int = 0


@dataclass(frozen=True, slots=True)
class FunctionPlan:
    source: Function
    name: str
    stub: str
    numbers: Numbers
    comment: tuple[str, ...]
    prototype: str  # of the user's own function
    stubs: Stubs
    frame: str
    members: list[str]
    buffers: list[frames.Buffer]
    trims: list[frames.Trim]
    fields: list[frames.Field]
    flags: str
    store: list[str]  # statements that fill the frame `ms` from the parameters
    store_inner: list[str]  # the same from slices
    store_inputs: list[str]
    deliver: str  # the statement that gives the result to the caller
    run: list[str]  # statements that call the function from the frame at `ms`
    columns: list[str]  # statements that fill the frame from dense columns; empty if none can
    keep: str  # the statement that puts the result in its column
    patterns: list[invalidation.Pattern]
    whole_key: str
    body: list[str]
    is_called: bool  # by a bundle


def _run(function: Function) -> list[str]:
    arguments = [f"ms->{parameter.name}" for parameter in function.parameters]
    result = function.result
    if function.body:
        first = ["bundlegen_this", *([] if result.is_void else ["&ms->retval"])]
        steps = [f"BUNDLEGEN_TRY(bundlegen_body_{function.name}({', '.join(first + arguments)}));"]
        if function.propagate_errno:
            steps.insert(0, "bundlegen_bundle_clear_errno(bundlegen_this);")
            steps.append("ms->bundlegen_errno = bundlegen_bundle_errno(bundlegen_this);")
    else:
        call = f"{function.name}({', '.join(arguments)});"
        steps = [call if result.is_void else f"ms->retval = {call}"]
        if frames.may_be_const(function, result) and not result.is_void:
            steps = [f"{result.declare('bundlegen_value')} = {call}"]
            steps.append(frames.assign(function, result, "ms->retval", "bundlegen_value"))
        if function.propagate_errno:
            steps.append("ms->bundlegen_errno = errno;")
    if function.side is Side.TRUSTED and frames.may_be_extended(result):
        steps.append("BUNDLEGEN_CLEAR_PADDING(ms->retval);")
    return steps


def _cell(name: str, column: int) -> str:
    return f"((__typeof__(ms.{name}) *)bundlegen_columns[{column}])[bundlegen_row]"


def _keep() -> str:
    """Not by assignment, which would leave a long double's last bytes as they were."""
    place = f"(void *)(uintptr_t)&{_cell('retval', 0)}"
    return f"__builtin_memcpy({place}, &ms.retval, sizeof ms.retval);"


def _columns(function: Function) -> list[str]:
    # Through a pointer a call might read or write the columns, which are copied ahead.
    if function.side is Side.UNTRUSTED or any(item.is_pointer for item in function.parameters):
        return []
    return ["__builtin_memset(&ms, 0, sizeof ms);"] + [
        frames.assign(
            function, parameter.type, f"ms.{parameter.name}", _cell(parameter.name, column)
        )
        for column, parameter in enumerate(function.parameters, 1)
    ]


def plan_function(
    function: Function,
    stub: str,
    numbers: Numbers,
    functions: Mapping[str, Function],
    definitions: Definitions,
    is_called: bool,
) -> FunctionPlan:
    from_slices, body = [], []
    if is_called:
        from_slices = [
            f"ms.{item.name} = {item.name}.start;"
            if item.copy
            else frames.store_argument(function, item)
            for item in function.parameters
        ]
    if function.body:
        from bundlegen.plan.body import translate

        body = translate(function, functions)
    buffers, signatures = frames.buffers(function, definitions), stubs(function)
    flags = ["BUNDLEGEN_DIRECT"] * function.direct + ["BUNDLEGEN_BUNDLE"] * bool(function.body)
    if any(item.copy and Direction.OUT in item.copy.direction for item in function.parameters):
        flags.append("BUNDLEGEN_WRITES_BACK")
    inputs = [item for item in function.parameters if item.is_input and function.memoize]
    return FunctionPlan(
        source=function,
        name=function.name,
        stub=stub,
        numbers=numbers,
        comment=comment_lines(function.comment) if function.comment else (),
        prototype=function.result.declare(f"{function.name}({signatures.own})"),
        stubs=signatures,
        frame=f"struct bundlegen_frame_{function.name}",
        members=frames.members(function),
        buffers=buffers,
        trims=frames.trims(function, buffers),
        fields=frames.fields(function, buffers) if function.marked else [],
        flags=" | ".join(flags),
        store=frames.store_arguments(function),
        store_inner=from_slices,
        store_inputs=[frames.store_argument(function, item) for item in inputs],
        deliver=frames.assign(function, function.result, "*retval", "ms.retval"),
        run=_run(function),
        columns=_columns(function) if function.marked else [],
        keep=_keep(),
        patterns=[
            invalidation.pattern(item, number, function, functions[item.target], definitions)
            for number, item in enumerate(function.invalidates)
        ],
        whole_key=invalidation.whole_key(function, definitions) if function.memoize else "",
        body=body,
        is_called=is_called,
    )
