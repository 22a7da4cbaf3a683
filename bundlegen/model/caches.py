"""What can be memoized, and what `invalidates` and `prefetches` may say."""

from collections.abc import Callable, Iterator

from bundlegen.diagnostics import Code, Diagnostic, Note, error, respelling, warning
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import (
    Direction,
    Function,
    Invalidation,
    Prefetch,
    Side,
    Special,
    Variable,
)
from bundlegen.model.spelling import INTEGERS
from bundlegen.model.types import Constant, Kind, Sibling

Operand = Sibling | Constant | Special


def check_memoize(function: Function, definitions: Definitions) -> Iterator[Diagnostic]:
    def refuse(reason: str, parameter: Variable | Function, advice: str) -> Diagnostic:
        message = f"`{function.name}` cannot be memoized: {reason}"
        return error(Code.CANNOT_MEMOIZE, message, parameter.span, help=advice)

    for parameter in function.parameters:
        copy = parameter.copy
        if copy and copy.direction == Direction.IN | Direction.OUT:
            advice = "split it into an `[in]` key and an `[out]` value"
            yield refuse(f"`{parameter.name}` is `[in, out]`", parameter, advice)
        elif copy and definitions.is_deep(parameter.type):
            advice = "pass the members' buffers as `[in]` parameters of their own"
            yield refuse(f"`{parameter.name}` needs a deep copy", parameter, advice)
        elif parameter.is_pointer and not copy:
            yield warning(
                Code.KEY_BY_ADDRESS,
                f"the cache of `{function.name}` knows `{parameter.name}` only by its address",
                parameter.span,
                help="every function that changes or frees what it points to needs "
                f"`invalidates({function.name})`",
            )
    has_output = any(p.copy and Direction.OUT in p.copy.direction for p in function.parameters)
    if function.result.is_void and not has_output:
        advice = "use `[bundle]` for a function that is called for its effects"
        yield refuse("it has no result and no `[out]` parameter", function, advice)


def check_invalidations(
    function: Function,
    functions: dict[str, Function],
    definitions: Definitions,
    excused: Callable[[str], bool],
) -> Iterator[Diagnostic]:
    for item in function.invalidates:
        target = functions.get(item.target)
        if excused(item.target):
            continue
        if target is None:
            memoized = (name for name, other in functions.items() if other.memoize)
            advice = "declare it with `[memoize]`, or import it"
            advice, fixes = respelling(item.target, item.span, memoized, advice)
            message = f"there is no function `{item.target}` to invalidate"
            yield error(Code.BAD_INVALIDATION, message, item.span, help=advice, fixes=fixes)
            continue
        notes = (Note(target.span, "declared here"),)
        for message, advice in _faults(item, function, target, definitions):
            yield error(Code.BAD_INVALIDATION, message, item.span, help=advice, notes=notes)


def _faults(
    item: Invalidation, writer: Function, target: Function, definitions: Definitions
) -> Iterator[tuple[str, str]]:
    if not target.memoize:
        yield f"`{target.name}` is not memoized", "mark it `[memoize]`, or remove it from this list"
        return
    if target.side is not writer.side:
        advice = f"call `{target.name}_invalidate_all()` in the enclave instead"
        yield "an ecall can invalidate only ecalls, and an ocall only ocalls", advice
        return
    whole = f"`invalidates({target.name})` drops every entry"
    if item.result is not None:
        if target.result.is_void or definitions.is_aggregate(target.result):
            yield f"the result of `{target.name}` is not a scalar or a pointer", whole
        elif fault := _mismatch(item.result, writer, _result_of(target), definitions):
            yield f"the result of `{target.name}` {fault}", whole
    if item.key is None:
        return
    inputs = [parameter for parameter in target.parameters if parameter.is_input]
    if len(item.key) != len(inputs):
        count = f"{len(inputs)} input{'' if len(inputs) == 1 else 's'}"
        form = f"{target.name}({', '.join(parameter.name for parameter in inputs)})"
        yield (
            f"`{target.name}` has {count}, but this gives {len(item.key)}",
            f"the key is `{form}`; `_` matches anything",
        )
        return
    for operand, wanted in zip(item.key, inputs, strict=True):
        if fault := _mismatch(operand, writer, wanted, definitions):
            yield f"`{wanted.name}` of `{target.name}` {fault}", "`_` matches anything"


def check_prefetches(
    function: Function,
    functions: dict[str, Function],
    definitions: Definitions,
    excused: Callable[[str], bool],
) -> Iterator[Diagnostic]:
    for item in (each for each in function.prefetches if not excused(each.target)):
        target = functions.get(item.target)
        notes = (Note(target.span, "declared here"),) if target else ()
        for message, advice in prefetch_faults(item, function, target, definitions):
            yield error(Code.BAD_PREFETCH, message, item.span, help=advice, notes=notes)


def prefetch_faults(
    item: Prefetch, function: Function, target: Function | None, definitions: Definitions
) -> Iterator[tuple[str, str]]:
    """Each with advice."""
    name, remove = item.target, "remove it from this list"
    if function.side is Side.UNTRUSTED:
        yield "only an ecall can prefetch", "remove `prefetches`"
    elif not (target and target.memoize and target.side is Side.TRUSTED):
        yield f"`{name}` is no memoized ecall", f"declare it with `[memoize]`, or {remove}"
    elif any(parameter.copy for parameter in target.parameters):
        yield f"`{name}` has a buffer, and so cannot be prefetched", remove
    elif target.direct and not function.direct:
        advice = f"give `{function.name}` the mark `bundle(direct)`"
        yield f"`{name}` is direct, but would run on a worker", advice
    elif len(item.arguments) != len(target.parameters) or Special.ANY in item.arguments:
        form = f"{name}({', '.join(parameter.name for parameter in target.parameters)})"
        yield f"`{name}` needs a value for each of its parameters", f"the call is `{form}`"
    else:
        for operand, wanted in zip(item.arguments, target.parameters, strict=True):
            if fault := _mismatch(operand, function, wanted, definitions):
                yield f"`{wanted.name}` of `{name}` {fault}", "give another argument"


def _result_of(function: Function) -> Variable:
    return Variable("return", function.result, function.span)


def _mismatch(
    operand: Operand, writer: Function, wanted: Variable, definitions: Definitions
) -> str | None:
    """Why `operand` cannot stand for `wanted`, as the end of a sentence."""
    if operand is Special.ANY:
        return None
    if isinstance(operand, Constant):
        return _constant_mismatch(operand, wanted, definitions)
    if isinstance(operand, Sibling):
        given = next(p for p in writer.parameters if p.name == operand.name)
    elif writer.result.is_void:
        return f"cannot be `return`, since `{writer.name}` returns nothing"
    else:
        given = _result_of(writer)

    if wanted.copy:
        is_alike = given.copy and given.is_input and given.copy.content is wanted.copy.content
        if is_alike and not definitions.is_deep(given.type):
            return None
    elif not given.copy and _values_match(given, wanted, definitions):
        return None
    return f"is {_describe(wanted)}, but `{given.name}` is {_describe(given)}"


def _constant_mismatch(
    constant: Constant, wanted: Variable, definitions: Definitions
) -> str | None:
    value = constant.value
    if wanted.copy or definitions.is_aggregate(wanted.type) or (wanted.is_pointer and value):
        return f"is {_describe(wanted)}, which `{constant.text}` is not"
    if value is not None and not wanted.is_pointer and wanted.type.base in INTEGERS:
        bits = INTEGERS[wanted.type.base][0]
        if not -(1 << bits - 1) <= value < 1 << bits:
            return f"is {_describe(wanted)}, which cannot hold {value}"
    return None


def _values_match(given: Variable, wanted: Variable, definitions: Definitions) -> bool:
    def is_opaque(variable: Variable) -> bool:
        """Whether only the C compiler knows if it is a number, a pointer or a struct."""
        foreign = variable.type.kind is Kind.FOREIGN and definitions.of(variable.type) is None
        return foreign and not variable.is_pointer

    def is_aggregate(variable: Variable) -> bool:
        return not variable.is_pointer and definitions.is_aggregate(variable.type)

    if is_aggregate(given) or is_aggregate(wanted):
        return given.is_pointer == wanted.is_pointer and definitions.same(given.type, wanted.type)
    return is_opaque(given) or is_opaque(wanted) or given.is_pointer == wanted.is_pointer


def _describe(variable: Variable) -> str:
    if variable.copy is None:
        return "an address" if variable.is_pointer else f"of type `{variable.type.declare()}`"
    if not variable.is_input:
        return "only `[out]`"
    return {"BYTES": "an `[in]` buffer", "STRING": "a string", "WSTRING": "a wide string"}[
        variable.copy.content.name
    ]
