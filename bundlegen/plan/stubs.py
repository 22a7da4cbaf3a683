"""The prototypes through which a function is called."""

from typing import NamedTuple

from bundlegen.model.interface import Function, Side, Variable
from bundlegen.model.types import CType, Kind
from bundlegen.plan.frames import declaration, is_array


class Operand(NamedTuple):
    """A parameter, or the result, as a column of a batch or an operand of a node."""

    name: str
    declaration: str
    target: str  # the type that it must point to, or empty where C cannot be made to insist

    @property
    def alias(self) -> str:
        """As the parameter of a macro, where the plain name might also be a type's."""
        return f"bundlegen_for_{self.name}"


class Stubs(NamedTuple):
    """Lists of parameters."""

    own: str  # of the function itself
    plain: str
    result: Operand | None
    batch: str = ""
    submit: str = ""
    node: str = ""
    map: str = ""
    inner: str = ""
    body: str = ""
    inputs: str = ""
    handle: str = ""  # the type that a node gives, ready for a name to follow
    operands: tuple[Operand, ...] = ()
    columns: tuple[Operand, ...] = ()  # the result too


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts)) or "void"


def _operand(parameter: Variable) -> Operand:
    ctype, name = parameter.type, parameter.name
    if not parameter.is_pointer:
        pointer = ctype.qualified(True).pointer()
        return Operand(name, pointer.declare(name), ctype.qualified(False).declare())
    is_plain = not (is_array(parameter) or parameter.isptr)
    is_typed = is_plain and not (ctype.kind is Kind.VOID and ctype.pointers == 1)
    target = ctype.pointee().qualified(False).declare() if is_typed else ""
    return Operand(name, declaration(parameter), target)


def _result(ctype: CType) -> Operand | None:
    return (
        None
        if ctype.is_void
        else Operand("retval", ctype.pointer().declare("retval"), ctype.declare())
    )


def stubs(function: Function) -> Stubs:
    eid = "sgx_enclave_id_t eid" if function.side is Side.TRUSTED else ""
    result = _result(function.result)
    retval = result.declaration if result else ""
    own = [declaration(parameter) for parameter in function.parameters]
    if not function.marked:
        return Stubs(_joined(*own), _joined(eid, retval, *own), result)
    operands = tuple(_operand(parameter) for parameter in function.parameters)
    with_result = (result, *operands) if result else operands
    columns = [f"{item.declaration}, size_t bundlegen_step_{item.name}" for item in with_result]
    pointer = function.result.pointer()
    pairs = list(zip(function.parameters, own, strict=True))
    slices = (f"bundlegen_slice {item.name}" if item.copy else text for item, text in pairs)
    graph = "bundlegen_graph *bundlegen_into"
    return Stubs(
        own=_joined(*own),
        plain=_joined(eid, retval, *own),
        batch=_joined(eid, "size_t bundlegen_calls, size_t *bundlegen_done", *columns),
        submit=_joined(
            "bundlegen_stream *bundlegen_on, bundlegen_future *bundlegen_later", retval, *own
        ),
        node=_joined(graph, *(operand.declaration for operand in operands)),
        map=_joined(graph, "const size_t *bundlegen_calls", *columns),
        inner=_joined("bundlegen_context *bundlegen_this", retval, *slices),
        inputs=_joined(*(text for item, text in pairs if item.is_input)),
        body=_joined(
            "bundlegen_context *bundlegen_this",
            pointer.declare("bundlegen_result") if result else "",
            *own,
        ),
        handle=pointer.declare() if result else "void ",
        operands=operands,
        columns=with_result,
        result=result,
    )
