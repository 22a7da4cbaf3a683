"""Successive calls that one bundle could make. PRECONDITIONS says when that is safe."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations, product
from math import ceil

from bundlegen.edl.bundles import in_sequence
from bundlegen.edl.printer import print_bundle
from bundlegen.model.interface import Content
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.events import (
    Access,
    Buffer,
    Crossing,
    Division,
    Obstacle,
    Reason,
    Site,
    Trace,
)
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.group import buffers_of, values_passed
from bundlegen.suggest.analysis.helpers import Helpers
from bundlegen.suggest.analysis.locations import locate, overlap
from bundlegen.suggest.analysis.retries import is_in_every_round
from bundlegen.suggest.analysis.runs import Run, is_filled, run_from, sizes_named
from bundlegen.suggest.checks import common
from bundlegen.suggest.checks.leaks import after_success, nothing_leaks
from bundlegen.suggest.checks.preconditions import (
    Finding,
    Objection,
    Objections,
    Precondition,
    first_refusal,
    name_of,
)
from bundlegen.suggest.outline.operands import commute
from bundlegen.suggest.results import Hint, Refusal
from bundlegen.suggest.rewrite.bundle import translate
from bundlegen.suggest.rewrite.fixes import EdlChanges
from bundlegen.suggest.rewrite.helpers import helper_writers
from bundlegen.suggest.rewrite.merge import merge as rewrite

MAX_PARAMETERS = 10


def find(function: AnalysedFunction, edl: EdlChanges, helpers: Helpers) -> Iterator[Finding]:
    """From each statement, the longest run that is safe; failing that, the longest worth a hint."""
    layout = helpers.layout(function)
    settled: set[int] = set()  # by the `id` of a site's outer node
    hinted: set[int] = set()
    for statements in function.statement_lists() if layout.keys else ():
        for position, statement in enumerate(statements):
            first = next(filter(layout.holds, statement.walk()), None)
            if not first or id(first) in settled or _is_nested(function, first, statement):
                continue
            whole = run_from(function, statements[position:], helpers)
            run, refusal = _best_prefix(whole, edl) if whole else (None, None)
            used = {id(e.site.outer_node) for e in run.site_ends if e.site} if run else set()
            if not run or used & settled or (refusal and used <= hinted):
                continue
            is_silenced = function.source.is_silenced(run.calls[0].at, _kind(run))
            (settled if is_silenced or not refusal else hinted).update(used)
            if not is_silenced:
                yield _finding(run, refusal, edl)


def _is_nested(function: AnalysedFunction, site: ir.Node, statement: ir.Statement) -> bool:
    """In a branch or a loop, from whose own statements a run will start."""
    for node in function.ancestors(site):
        if node is statement:
            break
        parent = function.parent(node)
        if isinstance(parent, ir.Loop) and parent.runs_once:
            continue
        if isinstance(node, ir.Statement) and not isinstance(parent, ir.Block | ir.Declarations):
            return True
    return False


def _best_prefix(whole: Run, edl: EdlChanges) -> tuple[Run | None, Refusal | None]:
    refused: tuple[Run | None, Refusal | None] = None, None
    for sites in range(len(whole.site_ends), 0, -1):
        run = whole.prefix(sites)
        if len({id(call.outer_call) for call in run.calls}) < 2:
            break
        if run.calls[-1].site is not run.site_ends[-1].site or not _has_whole_helpers(run):
            continue
        verdict = first_refusal(PRECONDITIONS, run, run.function, edl)
        if verdict is None:
            return run, None
        if not verdict.drops_hint and not refused[0]:
            refused = run, verdict.refusal
    return refused


def _has_whole_helpers(run: Run) -> bool:
    """Whether the bundle makes all their calls, so that one flag tells each of them enough."""
    made = {(end.site.within, id(end.site.node)) for end in run.site_ends if end.site}
    made |= {(call.within, id(call.node)) for call in run.helper_calls}
    layouts = ((call, run.helpers.layout(run.owner(call))) for call in run.helper_calls)
    return all((call, key) in made for call, each in layouts for key in each.keys)


def _kind(run: Run) -> str:
    if any(_is_allocated(buffer.pointer) for _, buffer in buffers_of(run.calls)):
        return "split"
    return "branch" if any(call.path for call in run.calls) else "merge"


def _is_allocated(pointer: ir.Expression) -> bool:
    return any(unknown.is_allocated for unknown in values.unknowns_in(pointer))


def _finding(run: Run, refusal: Refusal | None, edl: EdlChanges) -> Finding:
    fix = None if refusal else rewrite(run, edl)
    edl.edited.update((each.definition, each) for each in (fix.edited if fix else ()))
    kind, sites = _kind(run), common.sites_of(run)
    endings = {
        "merge": "",
        "branch": ", with the decision made on the other side",
        "split": ", if the buffer were allocated first",
    }
    message = f"{common.listed(site.call for site in sites)} could cross together{endings[kind]}"
    saved = ceil(sum(0.5 if call.path else 1 for call in run.calls[1:]) * common.times_run(run))
    hint = Hint(
        kind,
        sites[0].span.to(sites[-1].span),
        run.function.definition.name,
        sites,
        message,
        saved,
        print_bundle(fix.bundle) if fix and fix.bundle else _draft(run, refusal, edl),
        refusal=refusal,
        bundle=fix.bundle if fix else None,
        leaks=refusal is not None and refusal.precondition == name_of(nothing_leaks),
    )
    return Finding(hint, fix)


def _draft(run: Run, refusal: Refusal | None, edl: EdlChanges) -> str:
    if any(edl.why_unmarkable(function) for function in run.callees if not function.body):
        return ""
    name = edl.draft_name(edl.name_after(run))
    if refusal and refusal.precondition in map(name_of, _TO_TRANSLATE):
        callees = [call.function for call in run.calls]
        bundle = in_sequence(name, callees, run.function.project.functions)
    else:
        bundle = translate(run, [*run.direct_writes, *run.kept_results], name).bundle
    unmarked = ", ".join(function.name for function in run.callees if not function.marked)
    return print_bundle(replace(bundle, name=name, comment=unmarked and f"Mark first: {unmarked}"))


# What the bundle needs, to make the same calls with the same arguments


def one_enclave(run: Run, _: EdlChanges) -> Objections:
    """All calls go to the enclave that the first one goes to."""
    for call in run.calls:
        if call.enclave_id != run.calls[0].enclave_id:
            yield Objection(call.at, "the calls may go to different enclaves", drops_hint=True)


def _is_before_a_call(obstacle: Obstacle, run: Run) -> bool:
    later = run.calls[obstacle.calls_before :]
    return any(not values.exclude(obstacle.path, call.path) for call in later)


def nothing_between(run: Run, _: EdlChanges) -> Objections:
    """On the way to a call there is only computation that ends: no I/O, lock or unknown code."""
    for item in run.trace.obstacles:
        if not item.site and item.hides_effects:
            ends = run.site_ends
            later = [
                end for end in ends if run.trace.events.index(end) > run.trace.events.index(item)
            ]
            if any(not values.exclude(item.path, end.path) for end in later):
                yield Objection(item.at, f"between the calls, {item.why}", drops_hint=True)


def first_round_only(run: Run, _: EdlChanges) -> Objections:
    """A call in a loop is the last, and the first round surely reaches it and spends its result."""
    for end in run.site_ends:
        if end.site and (loops := run.retries_around(end.site)):
            is_last = (
                end is run.site_ends[-1] and not end.site.within and bool(run.calls[-1].buffers)
            )
            if not (is_last and is_in_every_round(run.function, end.site.node, loops[-1])):
                yield Objection(
                    end.at, "a later round of a loop may reach the call", drops_hint=True
                )


def plain_wrappers(run: Run, edl: EdlChanges) -> Objections:
    """As for a batch, except that `fixed_order` judges the order of operands."""
    events = [
        event
        for event in run.trace.events
        if not (isinstance(event, Obstacle) and event.reason is Reason.UNORDERED)
    ]
    return common.plain_wrappers(replace(run, trace=Trace(events)), edl)


def inputs_unchanged(run: Run, _: EdlChanges) -> Objections:
    """The caller writes nothing, in a way that cannot be followed, that a later call is given."""
    for call in run.calls:
        if any(unknown.is_overwritten for unknown in common.unknowns_of(call)):
            yield Objection(call.at, "an argument may change meanwhile", drops_hint=True)
    for call, buffer in buffers_of(run.calls):
        for write in run.trace.writes:
            is_earlier = write.calls_before <= call.calls_before and not write.by_stub
            if values.exclude(write.path, call.path):
                continue
            if is_earlier and write.place and write.place.type.kind is ir.Kind.ARRAY:
                continue  # its declaration, which `names_in_scope` objects to
            if (
                is_earlier
                and overlap(write.location, buffer.location)
                and not _is_allocated(buffer.pointer)
            ):
                yield Objection(write.at, "a buffer may change meanwhile", drops_hint=True)


def fixed_order(run: Run, _: EdlChanges) -> Objections:
    """The language decides in which order the calls are made, or that order does not matter."""
    for item in run.trace.obstacles:
        matters = item.reason is Reason.UNORDERED and (item.site or _is_before_a_call(item, run))
        if matters and not all(_leaves_alone(run, *two) for two in permutations(item.operands, 2)):
            yield Objection(item.at, item.why)


def _leaves_alone(run: Run, one: Trace, other: Trace) -> bool:
    """Whether what one operand does is all the same to another."""
    if any(overlap(w.location, a.location) for w in one.writes for a in other.accesses):
        return False
    if one.calls and any(item.reason is not Reason.UNORDERED for item in other.obstacles):
        return False
    effects_of = run.function.project.effects_of
    pairs = product(one.calls, other.calls)
    if not all(commute(effects_of(a.function), effects_of(b.function)) for a, b in pairs):
        return False
    moved = (_moved(run, access, one.calls) for access in other.accesses)
    return not any(common.interference(run, moved))


def bundle_can_compute(run: Run, _: EdlChanges) -> Objections:
    """What depends on a result is integer arithmetic that cannot fail, and is no id or buffer."""
    for call in run.calls:
        fixed = [call.enclave_id, *(buffer.pointer for buffer in call.buffers)]
        fixed += (call.arguments[name] for name in sizes_named(call))
        if any(value and values.results_in(value) for value in fixed):
            yield Objection(call.at, "a buffer, its size or the id comes from an earlier call")
        passed = map(values.without_pointer_casts, values_passed(call))
        if not all(map(_is_integer_arithmetic, (*call.path, *passed))):
            message = (
                "it needs more than integer arithmetic on a result, or a division that may fail"
            )
            yield Objection(call.at, message)


def _is_integer_arithmetic(value: ir.Expression) -> bool:
    match value:
        case values.Result():
            return True
        case ir.Binary(_, "==" | "!=", values.Result() as left, ir.Constant(_, 0)):
            return left.type.kind is not ir.Kind.FLOATING
        case ir.Cast() | ir.Unary() | ir.Binary() | ir.Choice() if values.results_in(value):
            operands = [child for child in value.children if isinstance(child, ir.Expression)]
            is_integral = all(each.type.is_integral for each in (value, *operands))
            return (
                is_integral
                and not values.may_trap(value)
                and all(map(_is_integer_arithmetic, operands))
            )
    return not values.results_in(value)


def results_can_wait(run: Run, _: EdlChanges) -> Objections:
    """What a call gives and stores can be written out where the call stands."""
    for end in run.site_ends:
        for write in run.late_writes(end.site):
            if write.place is None or write.path != end.path or write.may_be_null:
                yield Objection(end.at, "a result is stored only sometimes, or in an unknown way")
        for value in run.late_values(end):
            for unknown in values.unknowns_in(value):
                yield Objection(end.at, f"a wrapper's result is not known: {unknown.why}")
            for variable in values.variables_in(value):
                if end.site and not _has_name(run, variable, end.site):
                    yield Objection(end.at, f"`{variable.name}` has no name where its call stands")
            for load in values.loads_in(value):
                location = locate(load.place)
                is_written = any(overlap(location, w.location) for w in run.trace.writes)
                if is_written or not (location.is_private or location.is_constant):
                    yield Objection(end.at, "a result depends on memory that may change meanwhile")


def _has_name(run: Run, variable: ir.Variable, site: Site) -> bool:
    is_local = variable.storage in (ir.Storage.LOCAL, ir.Storage.THIS)
    if is_local and variable.frame != (site.within.frame if site.within else 0):
        return False
    return run.owner(site.within).is_visible(replace(variable, frame=0), site.node.at.begin)


# What makes it right to run the later calls early


def safe_to_evaluate_early(run: Run, _: EdlChanges) -> Objections:
    """A pointer or a divisor that only a branch uses may be valid only in that branch."""
    always = {access.place for access in run.trace.accesses if not access.path and access.place}
    always |= {place.holder for place in always if isinstance(place, ir.Member)}
    divisions = {e.value for e in run.trace.events if isinstance(e, Division) and not e.path}
    for value in run.early_values:
        for part in value.walk():
            if isinstance(part, ir.Load) and not locate(part.place).is_within_variable:
                holder = part.place.holder if isinstance(part.place, ir.Member) else part.place
                if always.isdisjoint((part.place, holder)):
                    yield Objection(
                        _first_use(run, part), "a pointer may be valid only in its branch"
                    )
            elif isinstance(part, ir.Binary) and values.may_trap(part) and part not in divisions:
                yield Objection(_first_use(run, part), "a division may be valid only in its branch")
    sure = {b for call, b in buffers_of(run.calls) if not call.path}
    for call, buffer in buffers_of(run.calls):
        if not call.path or buffer in run.optional_outputs:
            continue
        is_valid = buffer.location.is_within_variable or any(
            uses[0] in sure for uses in run.shared_buffers if buffer in uses
        )
        # An ocall's stub takes only the enclave's own memory, and the host can choose the branch.
        is_checked = run.is_of_ocalls and _is_plain_input(buffer) and call in after_success(run)
        is_owned = buffer.location.is_private or not is_filled([buffer])
        if not ((is_valid and is_owned) or is_checked):
            yield Objection(call.at, "a buffer may be valid only in its branch")


def _is_plain_input(buffer: Buffer) -> bool:
    copy = buffer.parameter.copy
    return bool(copy and copy.content is Content.BYTES) and not is_filled([buffer])


def _first_use(run: Run, part: ir.Expression) -> int:
    uses = (c for c in run.calls if any(part in v.walk() for v in (*c.path, *c.arguments.values())))
    return next(uses, run.calls[0]).at


def separate_buffers(run: Run, _: EdlChanges) -> Objections:
    """A buffer that is filled is either the very same as another, or apart from it."""
    at = {buffer: call.at for call, buffer in buffers_of(run.calls)}
    for one, other in combinations(run.shared_buffers, 2):
        if (is_filled(one) or is_filled(other)) and overlap(one[0].location, other[0].location):
            yield Objection(at[other[0]], "two buffers may overlap")
    for call in run.calls:
        outputs = [
            w for w in run.trace.writes if w.by_stub and w.calls_before == call.calls_before + 1
        ]
        if any(overlap(a.location, b.location) for a, b in combinations(outputs, 2)):
            yield Objection(call.at, "two outputs of one call may overlap")


def buffers_left_alone(run: Run, _: EdlChanges) -> Objections:
    """Before a call, nothing else writes its buffers, or reads those that it fills."""
    for call, buffer in buffers_of(run.calls):
        for access in run.trace.accesses:
            is_earlier = access.calls_before <= call.calls_before and not access.is_buffer
            # What a site reads is read before the bundle.
            matters = access.is_write or (is_filled([buffer]) and not access.site)
            matters = matters and not values.exclude(access.path, call.path)
            if is_earlier and matters and overlap(access.location, buffer.location):
                yield Objection(access.at, f"a buffer of `{call.function.name}` is used before it")


def small_buffers(run: Run, _: EdlChanges) -> Objections:
    """The bundle's copies need little heap, for want of which it could fail midway."""
    if run.size_limits is None:
        message = f"the buffers may hold more than {run.most_bytes} bytes"
        yield Objection(next(call.at for call in run.calls[1:] if call.copies), message)


def no_shared_state(run: Run, _: EdlChanges) -> Objections:
    """No call, by an ocall, a kept pointer or another thread, uses what the caller uses between."""
    moved = []
    for access in run.trace.accesses:
        earlier, later = run.calls[: access.calls_before], run.calls[access.calls_before :]
        later = [call for call in later if not values.exclude(access.path, call.path)]
        # A read may feed the bundle. Outside the sites it also stays, now after all calls.
        if access.is_write:
            moved.append(_moved(run, access, later))
        elif later:
            moved.append(_moved(run, access, earlier if access.site else earlier + later))
    return common.interference(run, moved)


def _moved(run: Run, access: Access, past: list[Crossing]) -> common.MovedAccess:
    is_id, callees = run.is_enclave_id(access), [call.function for call in past]
    return common.MovedAccess(
        access.location, access.is_write, is_id, access.at, callees, access.is_buffer
    )


def no_timing(run: Run, _: EdlChanges) -> Objections:
    """A clock or a random number between the calls is a lone stamp, which they do not share."""
    project, summaries = run.function.project, run.function.side.summaries
    readings = [item for item in run.trace.obstacles if item.reason is Reason.VARIES]
    if not readings:
        return
    owners = {run.function, *map(run.owner, run.helper_calls)}
    followed = {id(call.node) for call in run.helper_calls}
    in_text = sum(
        summaries.of_call(owner.callee_of(node), len(node.arguments)).has(Trait.VARIES)
        for owner in owners
        for node in owner.nodes
        if isinstance(node, ir.Call) and id(node) not in followed
    )
    if max(in_text, len(readings)) > 1:
        yield Objection(
            readings[0].at, f"{readings[0].why}, and may time the calls", drops_hint=True
        )
    names = [function.name for function in run.callees]
    for name in names:
        effects = project.effects_of(project.functions[name])
        names += sorted(effects.crossings.difference(names))
        if why := effects.why(Trait.VARIES, Trait.UNKNOWN):
            yield Objection(readings[0].at, f"{readings[0].why}, and in `{name}`, {why}")


def same_ocall_attributes(run: Run, _: EdlChanges) -> Objections:
    """The ocalls agree in `allow()` and `propagate_errno`, which a bundle has for all of them."""
    first = run.calls[0].function
    for call in run.calls:
        function = call.function
        if (set(function.allow), function.propagate_errno) != (
            set(first.allow),
            first.propagate_errno,
        ):
            message = (
                f"`{function.name}` and `{first.name}` differ in `allow()` or `propagate_errno`"
            )
            yield Objection(call.at, message)


def errno_left_alone(run: Run, _: EdlChanges) -> Objections:
    """Between ocalls that set `errno`, no pointer is followed that may lead to it."""
    for access in run.trace.accesses if run.calls[0].function.propagate_errno else ():
        location, later = access.location, run.calls[access.calls_before :]
        is_bare = not (isinstance(location.root, ir.Variable) or location.struct_size)
        is_int = location.type is not None and location.type.name == "int"
        is_between = access.calls_before and not (access.is_buffer or access.by_stub)
        is_moved = is_between and any(not values.exclude(access.path, c.path) for c in later)
        if is_bare and is_int and is_moved and not values.is_new_memory(location.root):
            yield Objection(access.at, "a pointer may lead to `errno`, which the calls set")


def outside_ocalls(run: Run, _: EdlChanges) -> Objections:
    """The function is not called by an ocall, inside which the enclave refuses a bundle."""
    project, program = run.function.project, run.function.side.program
    for ocall in () if run.is_of_ocalls else project.interface.ocalls:
        definition = project.definition_of(ocall) if ocall.allow else None
        if definition and run.function.definition in program.reachable([definition]):
            yield Objection(run.calls[0].at, f"it may run inside the ocall `{ocall.name}`")


def editable_calls(run: Run, _: EdlChanges) -> Objections:
    """Each call is a whole statement or a scalar value that stands in the text."""
    if not run.statement.at.is_written:
        yield Objection(run.statement.at.begin, "a macro writes more than this statement")
    for end in run.site_ends:
        assert end.site
        owner, node = run.owner(end.site.within), end.site.node
        parent = owner.parent(node)
        if isinstance(node, ir.Expression):
            is_reference = isinstance(parent, ir.Element) and parent.at == node.at
            is_value = isinstance(
                node,
                ir.Call
                | ir.TableCall
                | ir.Load
                | ir.Cast
                | ir.Unary
                | ir.Binary
                | ir.Choice
                | ir.BlockValue,
            )
            fits = is_value and not is_reference and (node.type.is_scalar or node.type == ir.VOID)
        else:
            fits = not isinstance(node, ir.Declarations | ir.Declare) and owner.is_own_statement(
                node
            )
        is_inside = (
            run.statement.at.begin <= end.site.outer_node.at.begin <= run.steps[-1].statement.at.end
        )
        if not (fits and node.at.is_written and is_inside):
            yield Objection(end.at, "a call is not written as a statement or a plain value")


def editable_helpers(run: Run, edl: EdlChanges) -> Objections:
    """Each helper can take the results as parameters, in the same way for all its callers."""
    edits = {definition: each.edits for definition, each in edl.edited.items()}
    for writer in helper_writers(run):
        helper, call = writer.helper, writer.call
        ends = [end for end in run.site_ends if end.site and call in end.site.helper_calls]
        at, name, new = ends[0].at, call.definition.name, writer.edited().edits
        if edits.setdefault(call.definition, new) != new:
            yield Objection(at, f"another call of `{name}` needs it to take other results")
        if any(_names_function(helper, node, writer.is_renamed) for node in helper.nodes):
            yield Objection(
                at, f"`{name}` would get a new heading, and uses `__func__` or the like"
            )
        if writer.has_hidden_attribute:
            yield Objection(at, f"a macro may give `{name}` an attribute, such as `constructor`")
        for caller in helper.side.program.callers_of(call.definition) if len(ends) > 1 else ():
            is_alone = run.helpers.calls_in(caller) < 2
            if is_alone and caller is not run.owner(call.within).definition:
                message = f"`{name}` is better merged by itself, since `{caller.name}` calls it too"
                yield Objection(at, message, drops_hint=True)


def _names_function(helper: AnalysedFunction, node: ir.Node, is_renamed: bool) -> bool:
    """Whether its value changes with the heading. In C++ it may list the parameters too."""
    if not isinstance(node, ir.Opaque) or node.construct not in ("PredefinedExpr", "SourceLocExpr"):
        return False
    text = helper.source.text(node.at.begin, node.at.end)
    is_only_name = text.startswith(("__func__", "__FUNCTION__", "assert"))
    return is_renamed or (helper.definition.unit.is_cxx and not is_only_name)


def few_parameters(run: Run, _: EdlChanges) -> Objections:
    """The bundle has no more parameters than a reader can follow, unless it joins two calls."""
    if len({id(call.outer_call) for call in run.calls}) > 2:
        bundle = translate(run, [*run.direct_writes, *run.kept_results], "bundle").bundle
        if len(bundle.parameters) > MAX_PARAMETERS:
            message = f"the bundle would have more than {MAX_PARAMETERS} parameters"
            yield Objection(run.calls[-1].at, message, drops_hint=True)


_TO_TRANSLATE: tuple[Precondition[Run], ...] = (
    nothing_between,
    first_round_only,
    one_enclave,
    plain_wrappers,
    inputs_unchanged,
    common.plain_functions,
    fixed_order,
    common.known_arguments,
    bundle_can_compute,
    results_can_wait,
    separate_buffers,
)
PRECONDITIONS: tuple[Precondition[Run], ...] = (
    *_TO_TRANSLATE,
    few_parameters,
    nothing_leaks,
    safe_to_evaluate_early,
    common.names_in_scope,
    buffers_left_alone,
    small_buffers,
    no_shared_state,
    no_timing,
    same_ocall_attributes,
    errno_left_alone,
    common.no_crash,
    common.no_thread_locals,
    outside_ocalls,
    common.own_source,
    editable_calls,
    editable_helpers,
)
