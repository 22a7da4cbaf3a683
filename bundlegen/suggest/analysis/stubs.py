"""What a successful call of a stub reads and writes."""

from dataclasses import replace
from math import prod

from bundlegen.model.interface import Content, Direction, Function, Side, Variable
from bundlegen.model.types import Constant as EdlConstant
from bundlegen.model.types import Extent, Sibling
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.events import Access, Buffer, Cell, Crossing
from bundlegen.suggest.analysis.locations import behind, locate
from bundlegen.suggest.analysis.state import State
from bundlegen.suggest.analysis.values import Result, Unknown, without_pointer_casts
from bundlegen.suggest.frontend.units import Definition


def call_stub(
    state: State,
    function: Function,
    node: ir.Call,
    outer_call: ir.Call,
    wrappers: tuple[Definition, ...],
    given: list[ir.Expression],
) -> ir.Expression:
    """Gives the status, which is success."""
    enclave_id = given.pop(0) if function.side is Side.TRUSTED else None
    result_pointer = None if function.result.is_void else given.pop(0)
    arguments = {item.name: value for item, value in zip(function.parameters, given, strict=True)}
    copies = {
        item.name: _copy_in(state, item, arguments, function.side)
        for item in function.parameters
        if item.copy and not is_null(arguments[item.name])
    }
    if result_pointer and is_null(result_pointer):
        result_pointer = None
    call = Crossing(
        *state.now,
        function,
        node,
        outer_call,
        wrappers,
        enclave_id,
        result_pointer,
        arguments,
        copies,
    )
    state.record(call)
    for item in function.parameters:
        if item.copy and Direction.OUT in item.copy.direction and item.name in copies:
            _copy_out(state, call, item.name)
    if result_pointer:
        _store_result(state, call, result_pointer, None)
    return ir.Constant(node.type, 0, "SGX_SUCCESS", node.type)


def is_null(pointer: ir.Expression) -> bool:
    return isinstance(pointer, ir.Constant) and not pointer.value


def pointee(pointer: ir.Expression) -> ir.Expression:
    element = pointer.type.element or ir.VOID
    if isinstance(pointer, ir.Address) and pointer.place.type == element:
        return pointer.place
    return ir.Element(element, pointer, None)


def _copy_in(
    state: State, parameter: Variable, arguments: dict[str, ir.Expression], side: Side
) -> Cell | Buffer:
    assert parameter.copy
    pointer, copy = arguments[parameter.name], parameter.copy
    is_input = Direction.IN in copy.direction
    is_single = not (copy.size or copy.count or parameter.dimensions or parameter.isary)
    is_plain = is_single and copy.content is Content.BYTES and not parameter.isptr
    # An ocall refuses a pointer to the host's memory, which a value would no longer show.
    is_accepted = side is Side.TRUSTED or isinstance(behind(pointer).root, ir.Variable)
    is_integer = isinstance(pointer, ir.Address) and pointee(pointer).type.is_integral
    if is_plain and is_accepted and is_integer:
        return Cell(state.load(pointee(pointer)) if is_input else None)
    factors = size_factors(parameter, pointer, arguments)
    location = behind(pointer)
    if factors and all(isinstance(factor, ir.Constant) for factor in factors):
        size = prod(factor.value for factor in factors if isinstance(factor, ir.Constant))
        location = replace(location, size=size if size >= 0 else None)
    if is_input:
        state.record(Access(*state.now, location, None, by_stub=True))
    return Buffer(parameter, pointer, location, factors)


def size_factors(
    parameter: Variable, pointer: ir.Expression, arguments: dict[str, ir.Expression]
) -> tuple[ir.Expression, ...] | None:
    assert parameter.copy
    copy = parameter.copy
    if copy.content is not Content.BYTES:
        # A string ends within its array.
        room = behind(without_pointer_casts(pointer)).room
        return None if room is None else (ir.Constant(ir.SIZE, room),)
    if parameter.isary or not pointer.type.element:
        return None

    def factor(extent: Extent) -> ir.Expression | None:
        if isinstance(extent, EdlConstant):
            return None if extent.value is None else ir.Constant(ir.SIZE, extent.value)
        if isinstance(extent, Sibling) and arguments[extent.name].type.is_integral:
            return arguments[extent.name]
        return None

    size = factor(copy.size) if copy.size else ir.Constant(ir.SIZE, pointer.type.element.size)
    counts = [factor(extent) for extent in (copy.count, *parameter.dimensions[:1]) if extent]
    factors = [size, *counts]
    return tuple(filter(None, factors)) if all(factors) else None


def _copy_out(state: State, call: Crossing, name: str) -> None:
    copy = call.copies[name]
    if isinstance(copy, Cell):
        _store_result(state, call, call.arguments[name], name)
    else:
        filled = Unknown(ir.VOID, "it is read from a buffer that an earlier call fills")
        state.record(Access(*state.now, copy.location, None, filled, by_stub=True))


def _store_result(state: State, call: Crossing, pointer: ir.Expression, name: str | None) -> None:
    place = pointee(pointer)
    result = Result(place.type, call.calls_before, name)
    may_be_null = not isinstance(without_pointer_casts(pointer), ir.Address)
    state.record(Access(*state.now, locate(place), place, result, True, may_be_null))
