"""Whether a getter's cache would be hit from across the host. A wrong guess costs only misses."""

from collections.abc import Iterable, Mapping
from itertools import combinations

from bundlegen.model.interface import Function, Memoize
from bundlegen.profile.evidence import Evidence
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.program import Program
from bundlegen.suggest.frontend.units import Definition

MAX_CAPACITY = 8192  # entries, which take some 320 KB of the enclave's heap
_MAX_CALLS = 64  # in one function, since each pair is compared


def traced_hits(
    getter: Function, writers: Iterable[Function], evidence: Mapping[str, Evidence], host: Program
) -> int:
    """0 unless a third of the calls would have been hits."""
    if not (own := evidence.get(getter.name)):
        return 0
    writes = sum(evidence[each.name].calls for each in writers if each.name in evidence)
    hits = own.calls - max(writes, 1)
    if own.repeats.compared:
        repeated = own.repeats.same_results
        # Where nearly all answers repeat, the writers are likely to run at other times.
        hits = min(repeated, max(hits, repeated // 2 if 4 * repeated >= 3 * own.calls else 0))
    elif any(each.is_input for each in getter.parameters) and not _has_two_callers(getter, host):
        return 0
    return hits if 3 * hits >= own.calls else 0


def capacity_for(getter: Function, evidence: Mapping[str, Evidence] | None) -> int:
    """Room for each key of the traced run."""
    repeats = evidence[getter.name].repeats if evidence and getter.name in evidence else None
    keys = repeats.compared - repeats.same_arguments if repeats else 0
    return min(max(Memoize().capacity, 1 << (keys * 5 // 4).bit_length()), MAX_CAPACITY)


def _has_two_callers(getter: Function, host: Program) -> bool:
    """Whether two places call it, or call the one function that does, and so on."""
    symbol, seen = host.stub_name(getter), set()
    while symbol not in seen:
        seen.add(symbol)
        callers = [each for each in host.definitions if symbol in each.callees]
        calls = (call for each in callers for block in each.facts.blocks for call in block.calls)
        if sum(call.symbol == symbol for call in calls) > 1:
            return True
        symbol = callers[0].symbol if callers else symbol
    return False


def asked_by_two_helpers(function: AnalysedFunction, getter: str, writers: set[str]) -> bool:
    """Whether a loop gives one argument to two functions that each call the getter, and calls no
    writer in each round."""
    program, unit = function.side.program, function.definition.unit

    def crossings(call: ir.Call) -> set[str]:
        callee = program.resolve(call.symbol, unit)
        names = function.side.summaries.of_call(callee, 0).crossings
        return {each.name for name in names for each in function.project.plain_functions(name)}

    def is_conditional(call: ir.Call, loop: ir.Node) -> bool:
        inner = {id(node) for node in loop.walk()}
        return any(isinstance(n, ir.If) and id(n) in inner for n in function.ancestors(call))

    for loop in (node for node in function.nodes if isinstance(node, ir.Loop | ir.RangeLoop)):
        calls = [node for node in loop.walk() if isinstance(node, ir.Call)][:_MAX_CALLS]
        helpers = [
            call
            for call in calls
            if isinstance(program.resolve(call.symbol, unit), Definition)
            and not function.crosses(call)
            and getter in crossings(call)
        ]
        is_shared = any(
            one.symbol != other.symbol and any(each in other.arguments for each in one.arguments)
            for one, other in combinations(helpers, 2)
        )
        if is_shared and all(is_conditional(c, loop) for c in calls if crossings(c) & writers):
            return True
    return False
