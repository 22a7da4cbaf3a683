"""Functions and loops that one bundle could stand for. PRECONDITIONS says when that is safe."""

from collections.abc import Iterator
from itertools import permutations, product

from bundlegen.edl.printer import print_bundle
from bundlegen.model.interface import Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.headers import Headers
from bundlegen.suggest.analysis.locations import overlap
from bundlegen.suggest.analysis.runs import MAX_BUFFER_BYTES
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.checks import common
from bundlegen.suggest.checks.preconditions import (
    Finding,
    Objection,
    Objections,
    Precondition,
    first_refusal,
)
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.counters import counter_of
from bundlegen.suggest.outline.outlines import Outline, outlines_from
from bundlegen.suggest.outline.parameters import Parameter, Passing, holders_of
from bundlegen.suggest.outline.paths import comes_to_calls
from bundlegen.suggest.outline.replacement import can_replace
from bundlegen.suggest.outline.uses import is_fixed
from bundlegen.suggest.results import Hint, Refusal
from bundlegen.suggest.rewrite.fixes import EdlChanges
from bundlegen.suggest.rewrite.outline import outline as rewrite

MAX_PARAMETERS = 10
MAX_LOCAL_BYTES = 1024  # an enclave's stack may be as small as 8 KB


def find(function: AnalysedFunction, edl: EdlChanges) -> Iterator[Finding]:
    """From each statement, the longest outline that is safe; failing that, a loop's refusal.

    Only the host's code: a bundle of ocalls would let the host do the enclave's reasoning.
    """
    if function.side.program.side is not Side.UNTRUSTED:
        return
    headers = Headers(function.project, function.definition.unit)
    settled: set[int] = set()
    for statements in function.statement_lists():
        for position, statement in enumerate(statements):
            is_first = position == 0 and function.parent(statement) is function.tree.body
            if id(statement) in settled or not (is_first or function.leads_to_calls(statement)):
                continue
            candidates = outlines_from(function, statements[position:], headers)
            outline, refusal = _best(filter(_is_worth_it, candidates), edl)
            if not outline:
                continue
            is_silenced = function.source.is_silenced(outline.calls[0].at, "outline") or any(
                function.source.is_silenced(each.at.begin, "outline")
                for each in code.walk(outline.originals)
                if isinstance(each, ir.Statement)
            )
            if is_silenced or not refusal:
                settled.update(map(id, code.walk(outline.originals)))
            if not is_silenced:
                yield _finding(outline, refusal, edl)


def _is_worth_it(outline: Outline) -> bool:
    """A caller that only passes on to one helper leaves it to that helper's own outline."""
    function, outer = outline.function, [call.outer_call for call in outline.calls]
    if any(map(function.is_fallback, outer)):
        return False
    # A test of the host's that avoids every call must go on avoiding the crossing.
    if not comes_to_calls(outline.body):
        return False
    # A bundle that may also go on needs a flag, and a number to give. Only a loop is worth that.
    may_go_on = outline.returns and not outline.ends_function
    if may_go_on and (not outline.loops or function.tree.result.kind is ir.Kind.RECORD):
        return False
    inside = {id(node) for node in code.walk(outline.originals)}
    in_loop = any(id(loop) in inside for call in outer for loop in function.loops_around(call))
    return len(set(map(id, outer))) > 1 or bool(in_loop and outline.loops)


def _best(candidates: Iterator[Outline], edl: EdlChanges) -> tuple[Outline | None, Refusal | None]:
    refused: tuple[Outline | None, Refusal | None] = None, None
    for outline in candidates:
        verdict = first_refusal(PRECONDITIONS, outline, outline.function, edl)
        if verdict is None:
            return outline, None
        is_one_loop = len(outline.originals) == 1 and isinstance(outline.statement, ir.Loop)
        if is_one_loop and outline.loops and not verdict.drops_hint:
            refused = outline, verdict.refusal
    return refused


def _finding(outline: Outline, refusal: Refusal | None, edl: EdlChanges) -> Finding:
    fix = None if refusal else rewrite(outline, edl)
    function, callees = outline.function, outline.callees
    names = common.listed(f.name for f in callees) if len(callees) < 4 else f"{len(callees)} ecalls"
    rounds = sum(common.LOOP_ROUNDS ** len(at.loops) for _, at in outline.uses.calls)
    hint = Hint(
        "outline",
        function.source.span(outline.statement.at.begin, outline.end),
        function.definition.name,
        common.sites_of(outline),
        f"this code, with its calls of {names}, could run in the enclave as one bundle",
        max(1, rounds - 1) * common.times_run(outline),
        print_bundle(fix.bundle) if fix and fix.bundle else "",
        refusal=refusal,
        bundle=fix.bundle if fix else None,
    )
    extent = range(outline.statement.at.begin, outline.end)
    return Finding(hint, fix, extent, frozenset(outline.helpers), len(outline.loops))


def one_enclave(outline: Outline, _: EdlChanges) -> Objections:
    """All calls go to one enclave, which the host can name before the first."""
    for call, position in outline.uses.calls:
        if call.enclave_id != outline.calls[0].enclave_id or not is_fixed(call.enclave_id):
            yield Objection(position.at, "the calls may go to different enclaves")


def fixed_order(outline: Outline, _: EdlChanges) -> Objections:
    """Where the compiler chooses the order of operands, the order makes no difference."""
    for at in outline.unordered_at:
        yield Objection(at, "the compiler chooses the order of operands that affect each other")


def bundle_can_compute(outline: Outline, _: EdlChanges) -> Objections:
    """The code does integer arithmetic, on types that the EDL can name. Pointers it only passes."""
    for value, position in outline.uses.computed:
        if why := _why_not_computable(value):
            yield Objection(position.at, why)
    subjects = [
        (use.position.at, root.type)
        for use in outline.uses.all
        if code.is_own(use.place) and (root := code.root_of(use.place))
    ]
    for parameter in outline.parameters:
        ctype, at = parameter.subject.type, parameter.uses[0].position.at
        if parameter.passing in (Passing.ARRAY, Passing.PREFIX):
            subjects.append((at, ctype.element or ir.VOID))
        elif parameter.passing in (Passing.VALUE, Passing.OBJECT):
            subjects.append((at, ctype))
    if outline.returns and outline.function.tree.result.kind is not ir.Kind.VOID:
        subjects.append((outline.statement.at.begin, outline.function.tree.result))
    for parameter in outline.parameters:
        if _is_misaligned(parameter):
            yield Objection(parameter.uses[0].position.at, "it needs a packed member's address")
    for at, ctype in subjects:
        while ctype.kind is ir.Kind.ARRAY and ctype.element and ctype.size:
            ctype = ctype.element
        if not (ctype.is_scalar and ctype.size <= ir.SIZE.size) and not outline.headers.record(
            ctype
        ):
            yield Objection(at, f"the EDL's headers do not give both sides `{ctype.spelling}`")


def _is_misaligned(parameter: Parameter) -> bool:
    if parameter.passing in (Passing.VALUE, Passing.BUFFER):
        return False
    is_place = parameter.passing is Passing.OBJECT
    place = parameter.subject if is_place else code.target_of(parameter.subject)
    return any(isinstance(each, ir.Member) and each.is_packed for each in holders_of(place))


def _why_not_computable(value: ir.Expression) -> str | None:
    kinds = {each.type.kind for each in (value, *code.operands_of(value))}
    match value:
        case ir.Load() | ir.Assign() | ir.Constant() | code.StubCall():
            return None
        case ir.Cast() | ir.Unary() | ir.Binary() | ir.Choice() | ir.Update():
            if ir.Kind.FLOATING in kinds:
                return "it does floating-point arithmetic, which the enclave may round otherwise"
            if isinstance(value, ir.Update) and kinds != {ir.Kind.INTEGER}:
                return "it steps a pointer or a boolean"
            if ir.Kind.POINTER in kinds and not _only_passes_pointers(value):
                return "it does arithmetic on a pointer"
            return None
    return "it keeps the address of something that the bundle would have only a copy of"


def _only_passes_pointers(value: ir.Expression) -> bool:
    match value:
        case ir.Cast(ctype, operand):
            source, target = operand.type.element, ctype.element
            return bool(source and target and (target.is_const or not source.is_const))
        case ir.Unary(_, symbol) | ir.Binary(_, symbol):
            return symbol in ("!", "==", "!=", "&&", "||")
    return isinstance(value, ir.Choice)


def known_extents(outline: Outline, _: EdlChanges) -> Objections:
    """Of each piece of the host's memory that the code uses, it is known beforehand how much."""
    for parameter in outline.parameters:
        if parameter.passing is Passing.NONE:
            message = "it is not known beforehand which of the host's memory this uses"
            yield Objection(parameter.uses[0].position.at, message)
    for use in outline.uses.all:
        if (
            code.is_own(use.place)
            and use.passed
            and not isinstance(use.passed.pointer, ir.Address | ir.Cast)
        ):
            yield Objection(
                use.position.at, "a call is given a pointer that is worked out on the way"
            )


def safe_to_evaluate_early(outline: Outline, _: EdlChanges) -> Objections:
    """What the host reads for the bundle, or writes back, the code would surely have touched."""
    for at, path in outline.requirements:
        if path is None:
            yield Objection(at, "this memory may be valid only on the path that uses it")
    for value in outline.early_values:
        if any(isinstance(part, ir.Binary) and values.may_trap(part) for part in value.walk()):
            yield Objection(outline.statement.at.begin, "a division may be valid only on its path")


def separate_memory(outline: Outline, _: EdlChanges) -> Objections:
    """The bundle works on copies, so no write may be seen through another name."""
    owner = {use: parameter for parameter in outline.parameters for use in parameter.uses}
    hosts = [use for use in outline.uses.all if not code.is_own(use.place)]
    for write, other in permutations(hosts, 2):
        if write.is_write and owner.get(other) is not owner[write]:
            is_rewritten = other in owner and owner[other].is_written
            matters = is_rewritten or write.position.may_precede(other.position)
            if matters and overlap(write.location, other.location):
                yield Objection(other.position.at, "what this uses may have been written meanwhile")


def sizes_unchanged(outline: Outline, _: EdlChanges) -> Objections:
    """The sizes and the bounds that the host works out beforehand are those that the code reads."""
    sizes = (size for parameter in outline.parameters for size in parameter.sizes)
    early = {load.place for value in (*sizes, *outline.guards) for load in values.loads_in(value)}
    for write, read in product(outline.uses.all, repeat=2):
        is_before = write.is_write and write.position.may_precede(read.position)
        if is_before and read.place in early and overlap(write.location, read.location):
            yield Objection(write.position.at, "this changes the size of memory that is used later")


def small_frame(outline: Outline, _: EdlChanges) -> Objections:
    """The bundle has few parameters, and its variables and arrays are small."""
    at = outline.statement.at.begin
    own = {v for v in values.variables_in(code.block(outline.body)) if v.frame}
    if sum(variable.type.size for variable in own) > MAX_LOCAL_BYTES:
        yield Objection(at, f"its variables take more than {MAX_LOCAL_BYTES} bytes")
    if len(outline.parameters) + len(set(outline.uses.given)) > MAX_PARAMETERS:
        yield Objection(at, f"the bundle would need more than {MAX_PARAMETERS} parameters")
    if values.FALSE in outline.guards:
        yield Objection(at, "an array is too large to copy")


def cannot_fail_midway(outline: Outline, _: EdlChanges) -> Objections:
    """After a call with effects, no call can fail for the size of a buffer.

    The code runs again if the bundle fails, unless any failure ends the program.
    """
    for use in () if can_replace(outline) else outline.uses.all:
        if not outline.follows_a_writer(use.position) or use.is_hosts:
            continue
        is_passed = any(
            use.place is code.target_of(value)
            for call, _ in outline.uses.calls
            for item, value in call.passed
            if item.copy
        )
        limit = outline.size_limit(use.passed) if use.passed else values.TRUE
        is_tested = limit == values.TRUE or (limit and not code.is_own(use.place))
        if not is_tested or (
            is_passed and not use.passed and use.place.type.size > MAX_BUFFER_BYTES
        ):
            message = "a call may fail for the size of its buffer, after another has had effects"
            yield Objection(use.position.at, message)


def no_waiting(outline: Outline, _: EdlChanges) -> Objections:
    """A loop that only the enclave can end does not wait for another thread's ecall."""
    project = outline.function.project
    for loop in outline.loops:
        if not counter_of(loop, outline.body) and Writers(project).called_at_any_time:
            yield Objection(loop.at.begin, "the loop may wait for an ecall of another thread")


def no_shared_state(outline: Outline, _: EdlChanges) -> Objections:
    """No call, by an ocall, a kept pointer or another thread, uses what the code uses."""
    moved = (
        common.MovedAccess(a.location, a.is_write, outline.is_enclave_id(a), a.at)
        for a in outline.trace.accesses
    )
    return common.interference(outline, moved)


def no_crash(outline: Outline, _: EdlChanges) -> Objections:
    """No call is seen to abort the enclave, which would lose the results of those before it."""
    for call in outline.calls if outline.loops else outline.calls[1:]:
        if why := outline.function.crossings.reach(call.function.name).crash:
            yield Objection(call.at, f"`{call.function.name}` may crash the enclave: {why}")


def editable_code(outline: Outline, _: EdlChanges) -> Objections:
    """The statements stand in the text, where others can go before them."""
    function, first, last = outline.function, outline.statement, outline.originals[-1]
    is_inside_macro = not all(node.at.is_written for node in (first, last))
    if is_inside_macro or not function.is_own_statement(first) or isinstance(first, ir.Label):
        yield Objection(first.at.begin, "a macro writes more than this statement")


PRECONDITIONS: tuple[Precondition[Outline], ...] = (
    one_enclave,
    common.plain_functions,
    fixed_order,
    known_extents,
    bundle_can_compute,
    safe_to_evaluate_early,
    separate_memory,
    sizes_unchanged,
    small_frame,
    common.names_in_scope,
    no_shared_state,
    cannot_fail_midway,
    no_waiting,
    no_crash,
    common.no_thread_locals,
    common.own_source,
    editable_code,
)
