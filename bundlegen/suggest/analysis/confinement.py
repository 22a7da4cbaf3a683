"""Host memory whose address never leaves one variable, so that the enclave cannot reach it."""

from collections.abc import Iterator

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.program import External, Program
from bundlegen.suggest.frontend.units import Definition

COPIERS = ("memcpy", "memmove", "memset")
_ALLOCATORS = ("malloc", "calloc")


def holder_of(pointer: ir.Expression) -> ir.Variable | None:
    """The global variable that it points into, or that it is worked out from."""
    match pointer:
        case ir.Name(_, variable) if variable.storage is ir.Storage.GLOBAL:
            return variable
        case ir.Cast(_, inner) | ir.Binary(_, "+" | "-", inner):
            return holder_of(inner) if inner.type.kind is ir.Kind.POINTER else None
        case ir.Load(_, inner) | ir.Address(_, inner) | ir.Element(_, inner) | ir.Member(_, inner):
            return holder_of(inner)
    return None


def is_library_call(program: Program, user: Definition, call: ir.Call, *names: str) -> bool:
    callee = program.resolve(call.symbol, user.unit)
    return isinstance(callee, External) and not callee.is_ambiguous and callee.symbol in names


def is_confined(program: Program, owner: Definition, variable: ir.Variable) -> bool:
    """Whether it holds only numbers and new memory, and its file only copies to and from those."""
    unit = owner.unit
    symbol = next((each for each in unit.storage if unit.key_of(each) == variable.key), None)
    if symbol is None or unit.storage[symbol].addresses or unit.storage[symbol].has_section:
        return False
    if any(variable.key in other.in_scope for other in program.units if other is not unit):
        return False
    starts = (address for each in unit.storage.values() for _, address in each.addresses)
    if any(isinstance(address, list) and symbol in address for address in starts):
        return False
    quoted = f'"{symbol}"'.encode()
    for user in program.definitions:
        if quoted not in user.flow_line and quoted not in user.tree_line:
            continue
        # A constructor's initialisers are not in its tree.
        if user.unit is not unit or not user.tree or "::" in user.name:
            return False
        parents = {id(child): node for node in user.tree.body.walk() for child in node.children}
        names = [
            n for n in user.tree.body.walk() if isinstance(n, ir.Name) and n.variable == variable
        ]
        if not names or not all(_keeps_it(program, user, _chain(n, parents)) for n in names):
            return False
    return True


def _chain(node: ir.Node, parents: dict[int, ir.Node]) -> Iterator[tuple[ir.Node, ir.Node]]:
    while id(node) in parents:
        yield node, parents[id(node)]
        node = parents[id(node)]


def _keeps_it(program: Program, user: Definition, chain: Iterator[tuple[ir.Node, ir.Node]]) -> bool:
    """Follows one use outwards, until no address is left in it."""
    for inner, outer in chain:
        match outer:
            case ir.Load(ctype) | ir.Update(ctype) | ir.Assign(ctype) if ctype.is_number:
                return True
            case ir.Assign(_, place, value) if place is inner:
                while isinstance(value, ir.Cast):
                    value = value.operand
                is_new = isinstance(value, ir.Call) and is_library_call(
                    program, user, value, *_ALLOCATORS
                )
                is_null = isinstance(value, ir.Constant) and not value.value
                return (is_new or is_null) and isinstance(next(chain)[1], ir.Evaluate)
            case ir.Call():
                # Copying the pointers themselves would give them away.
                is_copy = is_library_call(program, user, outer, *COPIERS, "free")
                is_unused = isinstance(next(chain)[1], ir.Evaluate)
                return is_copy and is_unused and _points_to_numbers(inner)
            case ir.If() | ir.Unary(_, "!") | ir.Binary(_, "==" | "!=" | "&&" | "||"):
                return True
            case ir.Cast(ctype) if ctype.kind is ir.Kind.BOOLEAN:
                return True
            case ir.Cast(ctype) | ir.Load(ctype) | ir.Binary(ctype, "+" | "-"):
                if ctype.kind is not ir.Kind.POINTER or not _points_to_numbers(inner, outer):
                    return False
            case ir.Element() | ir.Address():
                pass
            case _:
                return False
    return False


def _points_to_numbers(inner: ir.Node, outer: ir.Node | None = None) -> bool:
    """Of a pointer, before any cast; or of what `outer` loads."""
    pointer = outer if isinstance(outer, ir.Load) else inner
    if not isinstance(pointer, ir.Expression) or not (element := pointer.type.element):
        return False
    while element.kind is ir.Kind.ARRAY and element.element:
        element = element.element
    return element.is_number or element.kind is ir.Kind.VOID
