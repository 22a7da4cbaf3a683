"""How each parameter looks to safe Rust, on the side that calls and on the side that defines."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from bundlegen.backends.rust.spelling import BOOL, VOID, Speller, value_name
from bundlegen.model.interface import Content, Direction, Variable
from bundlegen.model.spelling import size_of
from bundlegen.model.types import Constant, sibling_names
from bundlegen.plan.buffers import Buffer
from bundlegen.plan.functions import FunctionPlan
from bundlegen.plan.sizes import ONE, Computed, Size, SizeOfTarget, ValueOf

_CHECKED = {"+": "sum", "-": "difference", "*": "product", "/": "quotient"}


class Form(Enum):
    VALUE = auto()
    BOOL = auto()
    LENGTH = auto()  # a slice gives it, so safe Rust does not see it
    STRING = auto()
    REFERENCE = auto()  # to one object or one array
    SLICE = auto()
    RAW = auto()  # the EDL does not say enough, so the caller vouches for it


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    c_type: str
    form: Form
    is_pointer: bool = False
    is_output: bool = False
    element: str = ""  # of a reference or a slice
    bytes: str = ""  # of a slice: an expression for how many are copied
    is_exact: bool = False  # of a slice: it must have just those bytes, and not merely enough
    value: str = ""  # of a length: an expression for it

    def safe_type(self, lifetime: str = "") -> str:
        borrow = f"&{lifetime}{'mut ' if self.is_output else ''}"
        return {
            Form.BOOL: "bool",
            Form.STRING: f"{borrow}core::ffi::CStr",
            Form.REFERENCE: f"{borrow}{self.element}",
            Form.SLICE: f"{borrow}[{self.element}]",
        }.get(self.form, self.c_type)

    @property
    def defined_type(self) -> str:
        """The other side may always pass NULL. For a slice, that is an empty one."""
        may_be_absent = self.form in (Form.STRING, Form.REFERENCE)
        return f"Option<{self.safe_type()}>" if may_be_absent else self.safe_type()


@dataclass(frozen=True, slots=True)
class RustFunction:
    plan: FunctionPlan
    name: str
    parameters: tuple[Parameter, ...]
    c_result: str | None

    @property
    def result(self) -> str:
        return "bool" if self.c_result == BOOL else self.c_result or "()"

    @property
    def visible(self) -> list[Parameter]:
        return [item for item in self.parameters if item.form is not Form.LENGTH]

    @property
    def is_unsafe(self) -> bool:
        return any(item.form is Form.RAW for item in self.parameters)


def rust_function(plan: FunctionPlan, speller: Speller) -> RustFunction | None:
    """None if it passes a value that Rust has no type for."""
    source = plan.source
    values = (item.type for item in source.parameters if not item.is_pointer)
    if any(map(speller.is_missing, (source.result, *values))):
        return None
    chooser = _Chooser(plan, speller)
    parameters = {item.name: chooser.parameter(item) for item in source.parameters}
    _derive_lengths(plan, parameters)
    result = None if source.result.is_void else speller.type(source.result, source.span)
    return RustFunction(plan, value_name(plan.name), tuple(parameters.values()), result)


class _Chooser:
    def __init__(self, plan: FunctionPlan, speller: Speller) -> None:
        self._speller = speller
        self._buffers = {buffer.name: buffer for buffer in plan.buffers}
        self._integers = {
            item.name
            for item in plan.source.parameters
            if speller.definitions.may_be_integer(item.type)
            and item.type.base not in ("bool", "_Bool", "sgx_status_t")
        }

    def parameter(self, source: Variable) -> Parameter:
        c_type = self._speller.parameter(source)
        raw = Parameter(value_name(source.name), c_type, Form.RAW, source.is_pointer)
        if source.is_pointer:
            buffer = self._buffers.get(source.name)
            return (buffer and self._borrowed(source, buffer, raw)) or raw
        if self._speller.holds_pointers(source.type):
            return raw
        return replace(raw, form=Form.BOOL if c_type == BOOL else Form.VALUE)

    def _borrowed(self, source: Variable, buffer: Buffer, raw: Parameter) -> Parameter | None:
        speller, copy, span = self._speller, source.copy, source.span
        assert copy
        found = replace(raw, is_output=Direction.OUT in buffer.direction)
        if buffer.content is not Content.BYTES:
            is_c_string = buffer.content is Content.STRING and not found.is_output
            return replace(found, form=Form.STRING) if is_c_string else None
        if source.isptr or not self._integers.issuperset(sibling_names(copy.size, copy.count)):
            return None
        is_array = bool(source.dimensions or source.isary)
        target = source.type if is_array else source.type.pointee()
        if speller.holds_pointers(target) or speller.is_missing(target):
            return None
        element = speller.array(target, source.dimensions, span)
        if is_array or (buffer.count == ONE and not copy.size):
            return replace(found, form=Form.REFERENCE, element=element)

        width = size_of(target)
        if element == VOID or (copy.size and buffer.element == ONE):
            element, width = "u8", 1  # a type that may have a variable part crosses as bytes
        if length := _fixed_length(buffer, width):
            return replace(found, form=Form.REFERENCE, element=f"[{element}; {length}]")
        count, size = (self._size(each, element, source) for each in (buffer.count, buffer.size))
        copied = size if buffer.count == ONE else f"usize::saturating_mul({count}, {size})"
        return replace(found, form=Form.SLICE, element=element, bytes=copied)

    def _size(self, size: Size, element: str, source: Variable) -> str:
        if isinstance(size, Constant):
            return self._speller.constant(size, "usize", source.span)
        if isinstance(size, ValueOf):
            return f"{value_name(size.name)} as usize"
        if isinstance(size, Computed):
            left, right = (self._size(each, element, source) for each in (size.left, size.right))
            return f"support::{_CHECKED[size.operator]}({left}, {right})"
        return f"size_of::<{element}>()"


def _fixed_length(buffer: Buffer, width: int | None) -> int | None:
    """In elements, where the EDL alone tells it."""
    count, size = buffer.count, buffer.size
    if not (isinstance(count, Constant) and count.value):
        return None
    if isinstance(size, SizeOfTarget):
        return count.value
    if isinstance(size, Constant) and size.value and width and size.value % width == 0:
        return count.value * size.value // width
    return None


def _derive_lengths(plan: FunctionPlan, parameters: dict[str, Parameter]) -> None:
    """A size comes from the first slice that it alone measures, unless a raw pointer uses it."""
    copies = {item.name: item.copy for item in plan.source.parameters if item.copy}
    needed = {
        size
        for name, copy in copies.items()
        if parameters[name].form is Form.RAW
        for size in sibling_names(copy.size, copy.count)
    }
    for buffer in plan.buffers:
        piece = parameters[buffer.name]
        if isinstance(buffer.count, ValueOf) and isinstance(buffer.size, SizeOfTarget):
            name, value = buffer.count.name, f"{piece.name}.len()"
        elif isinstance(buffer.size, ValueOf) and buffer.count == ONE:
            name, value = buffer.size.name, f"size_of_val({piece.name})"
        else:
            continue
        if piece.form is Form.SLICE and name not in needed:
            parameters[buffer.name] = replace(piece, is_exact=True)
            if parameters[name].form is not Form.LENGTH:
                parameters[name] = replace(parameters[name], form=Form.LENGTH, value=value)
