"""Statements that move values into and out of frames.

`frame` is how the template reaches the frame's members: `ms.` or `ms->`.
"""

from bundlegen.backends.c import names
from bundlegen.model.interface import Content
from bundlegen.plan.frames import Field
from bundlegen.plan.functions import FunctionPlan


def assign(field: Field, place: str, value: str) -> str:
    """Both are objects of the field's type."""
    return copy_bytes(place, value) if field.may_be_const else f"{place} = {value};"


def copy_bytes(place: str, value: str) -> str:
    return f"__builtin_memcpy((void *)(uintptr_t)&{place}, &{value}, sizeof {place});"


def store_argument(field: Field, frame: str) -> str:
    """From the parameter of the same name."""
    if field.is_array:
        return f"{frame}{field.name} = (void *)(uintptr_t){field.name};"
    return assign(field, frame + field.name, field.name)


def store_string_size(function: FunctionPlan, field: Field, frame: str) -> str:
    text = field.name
    size = f"__builtin_strlen((const char *){text}) + 1"
    if function.buffers[function.buffer_index(text)].content is Content.WSTRING:
        size = f"(wcslen({text}) + 1) * sizeof(wchar_t)"
    return f"{frame}{names.member(field)} = {text} ? {size} : 0;"


def call(function: FunctionPlan, frame: str, creates_thread: bool = False) -> list[str]:
    """Calls the user's function, and puts its result and errno in the frame."""
    result, errno = function.frame.result, function.frame.errno
    callee, arguments = function.name, _arguments(function, frame)
    if creates_thread:
        callee, arguments = names.CREATE_THREAD, [callee, *arguments]
    expression = f"{callee}({', '.join(arguments)})"
    if result is None:
        steps = [f"{expression};"]
    elif result.may_be_const:
        steps = [f"{result.type.declare('bundlegen_value')} = {expression};"]
        steps.append(copy_bytes(frame + names.member(result), "bundlegen_value"))
    else:
        steps = [f"{frame}{names.member(result)} = {expression};"]
    if errno:
        steps.append(f"{frame}{names.member(errno)} = errno;")
    return steps


def call_body(bundle: FunctionPlan, frame: str, context: str) -> list[str]:
    """The same for a bundle."""
    result, errno = bundle.frame.result, bundle.frame.errno
    arguments = [context]
    if result:
        arguments.append(f"&{frame}{names.member(result)}")
    arguments += _arguments(bundle, frame)
    step = f"BUNDLEGEN_TRY({names.body(bundle.name)}({', '.join(arguments)}));"
    if errno is None:
        return [step]
    return [
        f"bundlegen_bundle_clear_errno({context});",
        step,
        f"{frame}{names.member(errno)} = bundlegen_bundle_errno({context});",
    ]


def _arguments(function: FunctionPlan, frame: str) -> list[str]:
    return [frame + field.name for field in function.frame.arguments]
