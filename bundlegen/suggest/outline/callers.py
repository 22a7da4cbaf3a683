"""What the rest of the host shows about the memory that a function uses."""

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.locations import locate
from bundlegen.suggest.analysis.program import Program
from bundlegen.suggest.frontend.units import Definition, Linkage
from bundlegen.suggest.outline import code

_SHARING_MEMORY = ("mmap", "mmap64", "mprotect", "shmat")


def runs_alone(program: Program) -> bool:
    """No other process shares its memory, and no thread or signal handler can start."""
    is_closed = _is_whole(program) and program.symbols.isdisjoint(_SHARING_MEMORY)
    return is_closed and not program.callbacks


def _is_whole(program: Program) -> bool:
    return bool(program.definition_of("main")) and not program.missing


def points_to_a_variable(function: AnalysedFunction, pointer: ir.Variable) -> bool:
    """Whether it is a parameter for which every caller gives NULL or a writable variable."""
    program, definition, tree = function.side.program, function.definition, function.tree
    if pointer not in tree.parameters or pointer.escapes or not pointer.type.element:
        return False
    addressed = (node.place for node in function.nodes if isinstance(node, ir.Address))
    if pointer in map(code.root_of, (*code.places_written([tree.body]), *addressed)):
        return False
    are_callers_known = definition.linkage is Linkage.INTERNAL or _is_whole(program)
    if not are_callers_known or definition in program.callbacks:
        return False
    position, size = tree.parameters.index(pointer), pointer.type.element.size
    callers = program.callers_of(definition)
    for calls in (_calls(caller, definition) for caller in callers):
        if not calls or not all(_is_variable(call.arguments[position], size) for call in calls):
            return False
    return bool(callers)


def _calls(caller: Definition, callee: Definition) -> list[ir.Call] | None:
    """None if the caller's tree does not show them all."""
    if not (caller.tree and callee.tree):
        return None
    nodes = caller.tree.body.walk()
    calls = [node for node in nodes if isinstance(node, ir.Call) and node.symbol == callee.symbol]
    made = sum(call.symbol == callee.symbol for each in caller.facts.blocks for call in each.calls)
    are_complete = all(len(call.arguments) == len(callee.tree.parameters) for call in calls)
    return calls if len(calls) == made and are_complete else None


def _is_variable(argument: ir.Expression, size: int) -> bool:
    argument = values.without_pointer_casts(argument)
    if isinstance(argument, ir.Address) and (root := code.root_of(argument.place)):
        return not root.type.is_const and 0 < size <= (locate(argument.place).room or 0)
    return isinstance(argument, ir.Constant) and not argument.value
