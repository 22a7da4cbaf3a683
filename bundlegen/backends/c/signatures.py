"""The prototypes of the user's functions, and of all that is generated for them."""

from collections.abc import Iterable
from typing import NamedTuple

from bundlegen.backends.c import names
from bundlegen.backends.c.types import declaration
from bundlegen.model.interface import Function, Side, Variable
from bundlegen.model.types import Kind
from bundlegen.plan.entries import Entry, EntryKind
from bundlegen.plan.frames import is_array

_EID = "sgx_enclave_id_t eid"
_GRAPH = "bundlegen_graph *bundlegen_into"
_CONTEXT = "bundlegen_context *bundlegen_this"


class Operand(NamedTuple):
    """A parameter, or the result, as a column of a batch or an operand of a graph's node."""

    name: str
    declaration: str
    target: str | None  # the type that it must point to, where C can be made to insist


def prototype(function: Function) -> str:
    """Of the user's own function."""
    return function.result.declare(f"{function.name}({own_parameters(function)})")


def ocall_prototype(function: Function) -> str:
    """The same for an ocall, with the SDK's macros for its calling convention."""
    convention = f"SGX_{(function.convention or 'noconvention').upper()}"
    declarator = f"SGX_UBRIDGE({convention}, {function.name}, ({own_parameters(function)}))"
    return f"{'SGX_DLLIMPORT ' if function.dllimport else ''}{function.result.declare(declarator)}"


def own_parameters(function: Function) -> str:
    return _listed(_own(function))


def stub_parameters(function: Function) -> str:
    return _listed([*_eid(function), *_result(function, "retval"), *_own(function)])


def entry_prototype(function: Function, entry: Entry) -> str:
    head = f"{entry.name}({_entry_parameters(function, entry.kind)})"
    match entry.kind:
        case EntryKind.CALL if function.side is Side.UNTRUSTED:
            return f"sgx_status_t SGX_CDECL {head}"
        case EntryKind.CALL | EntryKind.BATCH | EntryKind.ASYNC:
            return f"sgx_status_t {head}"
        case EntryKind.CACHE_COUNTERS:
            return f"bundlegen_cache_counters {head}"
        case EntryKind.NODE if not function.result.is_void:
            return function.result.pointer().declare(head)
    return f"void {head}"


def body_parameters(bundle: Function) -> str:
    return _listed([_CONTEXT, *_result(bundle, "bundlegen_result"), *_own(bundle)])


def call_in_bundle_parameters(function: Function) -> str:
    arguments = (
        f"bundlegen_slice {parameter.name}" if parameter.copy else declaration(parameter)
        for parameter in function.parameters
    )
    return _listed([_CONTEXT, *_result(function, "retval"), *arguments])


def operands(function: Function) -> list[Operand]:
    return [_operand(parameter) for parameter in function.parameters]


def columns(function: Function) -> list[Operand]:
    """The result, if there is one, and then the parameters."""
    target = function.result.declare()
    result = [Operand("retval", text, target) for text in _result(function, "retval")]
    return [*result, *operands(function)]


def _entry_parameters(function: Function, kind: EntryKind) -> str:
    match kind:
        case EntryKind.CALL:
            return stub_parameters(function)
        case EntryKind.BATCH:
            counts = ["size_t bundlegen_calls", "size_t *bundlegen_done"]
            return _listed([*_eid(function), *counts, *_with_steps(function)])
        case EntryKind.ASYNC:
            stream = ["bundlegen_stream *bundlegen_on", "bundlegen_future *bundlegen_later"]
            return _listed([*stream, *_result(function, "retval"), *_own(function)])
        case EntryKind.CACHE_COUNTERS:
            return _listed(_eid(function))
        case EntryKind.NODE:
            return _listed([_GRAPH, *(operand.declaration for operand in operands(function))])
        case EntryKind.MAP:
            return _listed([_GRAPH, "const size_t *bundlegen_calls", *_with_steps(function)])
        case EntryKind.INVALIDATE:
            return _listed(declaration(item) for item in function.parameters if item.is_input)
        case EntryKind.INVALIDATE_ALL:
            return "void"


def _listed(parameters: Iterable[str]) -> str:
    return ", ".join(parameters) or "void"


def _own(function: Function) -> list[str]:
    return [declaration(parameter) for parameter in function.parameters]


def _eid(function: Function) -> list[str]:
    return [_EID] if function.side is Side.TRUSTED else []


def _result(function: Function, name: str) -> list[str]:
    return [] if function.result.is_void else [function.result.pointer().declare(name)]


def _with_steps(function: Function) -> list[str]:
    return [f"{item.declaration}, size_t {names.step(item.name)}" for item in columns(function)]


def _operand(parameter: Variable) -> Operand:
    ctype, name = parameter.type, parameter.name
    if not parameter.is_pointer:
        pointer = ctype.qualified(True).pointer()
        return Operand(name, pointer.declare(name), ctype.qualified(False).declare())
    if is_array(parameter) or parameter.isptr or (ctype.kind is Kind.VOID and ctype.pointers == 1):
        return Operand(name, declaration(parameter), None)
    return Operand(name, declaration(parameter), ctype.pointee().qualified(False).declare())
