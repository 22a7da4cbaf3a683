"""Whether a function may end its program for another reason than the want of memory."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.program import Callee, External
from bundlegen.suggest.analysis.project import SideAnalysis
from bundlegen.suggest.analysis.values import without_pointer_casts, without_widening
from bundlegen.suggest.frontend.units import Definition

_ALLOCATORS = ("malloc", "calloc", "aligned_alloc", "memalign", "strdup", "strndup")
# C++ reports the want of memory by these.
_FOR_WANT_OF_MEMORY = re.compile(
    r"_Zn[wa]m|\w+__throw_(bad_alloc|bad_array_new_length|length_error)\w*"
    r"|__cxa_(begin_catch|end_catch)|__clang_call_terminate"
    r"|__cxa_rethrow"  # by which its containers pass that on; see `_throws`
)
_IN_LIBRARY = re.compile(r"_ZN?K?(St|9__gnu_cxx)")


def why_ends(side: SideAnalysis, root: Definition) -> str | None:
    """A clause about one way in which it may abort, or throw, though each allocation succeeds."""
    pending, seen = [root], {root}
    for definition in pending:
        for callee in _unguarded_callees(side, definition):
            why = side.summaries.of_call(callee, 0).why(Trait.ABORTS, Trait.EXITS)
            if not why or _FOR_WANT_OF_MEMORY.fullmatch(getattr(callee, "symbol", "")):
                continue
            if isinstance(callee, External):
                return f"in `{definition.name}`, {why}"
            if isinstance(callee, Definition) and callee not in seen:
                seen.add(callee)
                pending.append(callee)
        if _throws(definition):
            return f"`{definition.name}` may throw"
    return None


def _throws(definition: Definition) -> bool:
    rethrows = "__cxa_rethrow" in definition.callees and not _IN_LIBRARY.match(definition.symbol)
    return rethrows or "__cxa_throw" in definition.callees


def _unguarded_callees(side: SideAnalysis, definition: Definition) -> Iterator[Callee]:
    guarded = Counter(call.symbol for call in _calls_without_memory(definition))
    calls = [call for block in definition.facts.blocks for call in block.calls]
    # The compiler leaves out dead calls, and the tree does not show every live one.
    nodes = definition.tree.body.walk() if definition.tree else ()
    written = Counter(node.symbol for node in nodes if isinstance(node, ir.Call))
    made = Counter(call.symbol for call in calls) | written
    for call in calls:
        if not call.symbol or made[call.symbol] > guarded[call.symbol]:
            yield from side.summaries.callees_of(call, definition) or ()


def _calls_without_memory(definition: Definition) -> Iterator[ir.Call]:
    """The one call in each `p = malloc(n); if (!p) abort();`."""
    nodes = definition.tree.body.walk() if definition.tree else ()
    for block in (node for node in nodes if isinstance(node, ir.Block)):
        for first, second in pairwise(block.statements):
            pointer = _allocated_by(first)
            if not (pointer and isinstance(second, ir.If) and _is_null(second.condition, pointer)):
                continue
            match second.then:
                case ir.Evaluate(ir.Call() as call) | ir.Block((ir.Evaluate(ir.Call() as call),)):
                    yield call


def _allocated_by(statement: ir.Statement) -> ir.Expression | None:
    """The place in which it stores what an allocator gives."""
    match statement:
        case ir.Declarations((ir.Declare(variable, value),)) if value and _allocates(value):
            return ir.Name(variable.type, variable)
        case ir.Evaluate(ir.Assign(_, place, value)) if _allocates(value):
            has_effects = any(isinstance(n, ir.Call | ir.Assign | ir.Update) for n in place.walk())
            return None if has_effects else place
    return None


def _allocates(value: ir.Expression) -> bool:
    match without_pointer_casts(value):
        case ir.Choice(_, _, then, otherwise):
            return _allocates(then) and _allocates(otherwise)
        case ir.Call(_, "realloc", arguments=(_, size)):  # it gives null for a size of 0, too
            return _is_never_zero(size)
        case ir.Call(_, symbol):
            return symbol in _ALLOCATORS
    return False


def _is_never_zero(size: ir.Expression) -> bool:
    """A constant, or `n ? n : 1`."""
    match size:
        case ir.Constant(_, number) | ir.Cast(_, ir.Constant(_, number)):
            return number > 0
        case ir.Cast() if without_widening(size) is not size:
            return _is_never_zero(without_widening(size))
        case ir.Choice(_, test, ir.Load(_, ir.Name()) as then, otherwise):
            return test in (then, ir.Cast(test.type, then)) and _is_never_zero(otherwise)
    return False


def _is_null(test: ir.Expression, pointer: ir.Expression) -> bool:
    match test:
        case ir.Unary(_, "!", operand) | ir.Binary(_, "==", operand, ir.Constant(_, 0)):
            while isinstance(operand, ir.Cast) and operand.type.kind is not ir.Kind.INTEGER:
                operand = operand.operand
            return operand == ir.Load(pointer.type, pointer)
    return False
