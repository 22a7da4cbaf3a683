"""New memory, which no earlier pointer leads to."""

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.program import Callee, External, Program
from bundlegen.suggest.analysis.values import is_new_memory, without_pointer_casts

_ALLOCATORS = frozenset({"malloc", "calloc", "aligned_alloc", "strdup", "strndup"})


def gives_new_memory(callee: Callee) -> bool:
    return isinstance(callee, External) and callee.symbol in _ALLOCATORS and not callee.is_ambiguous


def has_library_new(program: Program) -> bool:
    return not any("_Znwm" in unit.definitions for unit in program.units)


def is_fatal_check(statement: ir.If, condition: ir.Expression) -> bool:
    """Whether it ends the program if an allocation has failed. `condition` is the test's value."""
    match condition:
        case ir.Binary(_, "==" | "!=" as symbol, pointer, ir.Constant(_, 0)):
            failure = statement.then if symbol == "==" else statement.otherwise
            return is_new_memory(without_pointer_casts(pointer)) and _ends_program(failure)
    return False


def _ends_program(statement: ir.Statement | None) -> bool:
    jumps = ir.Return | ir.Goto | ir.Break | ir.Continue | ir.Label
    if statement is None or any(isinstance(node, jumps) for node in statement.walk()):
        return False
    match statement:
        case ir.Block((*_, last)):
            return _ends_program(last)
        case ir.Evaluate(ir.Call() as call):
            return call.name in ("abort", "exit", "_exit", "_Exit", "err", "errx", "__assert_fail")
    return False
