"""The preconditions of every fix that makes calls earlier than the source does."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bundlegen.model.interface import Function, Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.builds import flag_position
from bundlegen.suggest.analysis.effects import Global, Trait
from bundlegen.suggest.analysis.events import Cell, Crossing, Reason
from bundlegen.suggest.analysis.function import is_generated
from bundlegen.suggest.analysis.group import Group
from bundlegen.suggest.analysis.locations import Location, behind, overlap, touches
from bundlegen.suggest.analysis.runs import Run
from bundlegen.suggest.analysis.sides import side_by_header
from bundlegen.suggest.checks.preconditions import Objection, Objections
from bundlegen.suggest.results import Site
from bundlegen.suggest.rewrite.fixes import EdlChanges

LOOP_ROUNDS = 100  # assumed where the source does not say


def plain_wrappers(group: Group, _: EdlChanges) -> Objections:
    """When its calls succeed, a wrapper or a macro only computes, and comes back."""
    obstacles = [item for item in group.trace.obstacles if item.site]
    is_bare = len(group.calls) == 1 and not group.calls[0].wrappers
    for item in sorted(obstacles, key=lambda item: item.reason is not Reason.UNKNOWN):
        is_wrapper = is_bare or item.reason is not Reason.UNKNOWN
        yield Objection(item.at, f"around a call, {item.why}", drops_hint=not is_wrapper)
    for end in group.trace.site_ends:
        if end.jumps_out:
            yield Objection(end.at, "a macro may jump away though its call has succeeded")


def plain_functions(group: Group, edl: EdlChanges) -> Objections:
    """Each function can be marked, and a call of it that fails has not run."""
    types = group.function.project.types
    for call in group.calls:
        function = call.function
        if function.body:
            message = f"`{function.name}` is a bundle, which may fail after it has had effects"
            yield Objection(call.at, message, drops_hint=is_generated(function))
        if function.deferred or (function.memoize and group.is_of_ocalls):
            message = f"`{function.name}` is deferred or cached, which a bundle or batch would undo"
            yield Objection(call.at, message, drops_hint=True)
        if why := edl.why_unmarkable(function):
            yield Objection(call.at, f"`{function.name}` cannot be marked: {why}")
        for parameter in function.parameters:
            copy = parameter.copy
            if copy and (copy.length or copy.unchecked or types.is_deep(parameter.type)):
                message = f"`{function.name}` does not copy `{parameter.name}` as one whole buffer"
                yield Objection(call.at, message)


def no_crash(group: Group, _: EdlChanges) -> Objections:
    """No call is seen to abort the enclave, which would lose the results of those before it."""
    for call in group.calls[1:] or group.calls:
        if why := group.function.crossings.reach(call.function.name).crash:
            yield Objection(call.at, f"`{call.function.name}` may crash the enclave: {why}")


def no_thread_locals(group: Group, _: EdlChanges) -> Objections:
    """No ecall uses a thread-local, which the unbound TCS policy resets at each crossing."""
    project = group.function.project
    for call in () if group.is_of_ocalls else group.calls:
        effects = project.effects_of(call.function)
        if why := effects.why(Trait.THREAD_LOCAL, Trait.THREAD, Trait.ERRNO):
            yield Objection(call.at, f"in `{call.function.name}`, {why}")
        if effects.has(Trait.UNKNOWN) and project.sides[Side.TRUSTED].program.uses_thread_locals:
            message = f"`{call.function.name}` may use a thread-local: {effects.why(Trait.UNKNOWN)}"
            yield Objection(call.at, message)


def own_source(group: Group, _: EdlChanges) -> Objections:
    """The text is compiled in one way only, so what holds for this reading holds for the text."""
    function, begin = group.function, group.statement.at.begin
    unit = function.definition.unit
    if function.tree.is_template:
        yield Objection(begin, "it is in a template, whose other instances may differ")
    if function.project.readings[function.tree.file] != 1:
        yield Objection(begin, "its file is compiled more than once")
    if (unit.command.language or "").endswith("cpp-output"):
        yield Objection(begin, "its file is the preprocessor's output")
    directive = function.source.directive(begin, group.end)
    if directive is not None and not (isinstance(group, Run) and flag_position(group)):
        yield Objection(directive, "a preprocessor directive stands among the calls")
    if function.definition.varies_by_compiler:
        yield Objection(begin, "another compiler would read other text in this function")
    if function.may_follow_pragma(group.statement):
        yield Objection(begin, "a pragma may stand before it, and would govern the new code")
    for end in group.trace.site_ends:
        texts = [function.source.text(end.at, group.end)]
        if end.site and end.site.within and (helper := end.site.within.definition.tree):
            texts.append(function.project.source(helper.file).text(*end.site.node.at[:2]))
        if any(re.match(r"\w*assert", text, re.IGNORECASE) for text in texts):
            yield Objection(end.at, "a call is in an assertion, which other builds leave out")


def names_in_scope(group: Group, _: EdlChanges) -> Objections:
    """All that the new code needs has a name before the first call, or in its wrapper's file."""
    function, wrapper, at = group.function, group.helper_file, group.statement.at.begin
    for variable in group.hidden_variables:
        is_global = variable.storage is ir.Storage.GLOBAL
        if not (wrapper and is_global and variable.key in wrapper.unit.in_scope):
            yield Objection(at, f"`{variable.name}` has no name before the first call")
    for member in (n for v in group.early_values for n in v.walk() if isinstance(n, ir.Member)):
        is_hidden = any(each in group.hidden_variables for each in values.variables_in(member))
        unit, struct = (
            (wrapper if wrapper and is_hidden else function.definition).unit,
            member.holder.type,
        )
        if struct.file and struct.file not in unit.files:
            yield Objection(at, f"`{struct.spelling}` is defined only in another file")
    if not wrapper:
        return
    assert wrapper.tree
    file, interface = wrapper.tree.file, function.project.interface
    is_own = file == wrapper.unit.command.file and function.project.readings[file] == 1
    is_source = wrapper.unit.command.language in ("c", "c++")
    if not (is_own and is_source and side_by_header(wrapper.unit, interface)):
        yield Objection(at, f"no function can be added beside `{wrapper.name}`")
    for value in group.early_values:
        if isinstance(value, ir.Load) and not value.type.is_scalar:
            yield Objection(at, "a struct would have to be passed to another file")


def known_arguments(group: Group, _: EdlChanges) -> Objections:
    """Every argument and condition is an exact expression of earlier values and results."""
    for call in group.calls:
        for unknown in unknowns_of(call, or_outputs=not isinstance(group, Run)):
            message = f"an argument or a condition of `{call.function.name}` is not known early"
            yield Objection(call.at, f"{message}: {unknown.why}")
    for value in group.early_values:
        for unknown in values.unknowns_in(value):
            yield Objection(group.statement.at.begin, f"a value is not known early: {unknown.why}")


def unknowns_of(call: Crossing, or_outputs: bool = True) -> list[values.Unknown]:
    """A merge need not know early where single results go, since it can store them later."""
    used = [*call.path, call.enclave_id, call.result_pointer if or_outputs else None]
    for name, value in call.arguments.items():
        if or_outputs or not isinstance(call.copies.get(name), Cell):
            used.append(value)
    used += (getattr(copy, "before", None) for copy in call.copies.values())
    return [unknown for value in used if value for unknown in values.unknowns_in(value)]


class MovedAccess(NamedTuple):
    """An access of the caller's that the fix puts on the other side of a call."""

    location: Location
    is_write: bool
    is_enclave_id: bool
    at: int
    past: Sequence[Function] | None = None  # the callees, if it does not pass them all
    is_copied: bool = False  # by a stub, which for an ocall takes only the enclave's memory


def interference(group: Group, accesses: Iterable[MovedAccess]) -> Objections:
    """Objects to each access that one of the calls could notice, or that could notice a call."""
    yield from _late_deferred_ocalls(group)
    for location, is_write, is_enclave_id, at, past, is_copied in accesses:
        if location.is_private or location.is_constant:
            continue
        root = location.root
        what = f"`{root.name}`" if isinstance(root, ir.Variable) else "memory behind a pointer"
        for function in group.callees if past is None else past:
            reach = group.function.crossings.reach(function.name)
            regions = reach.writes | reach.reads if is_write else reach.writes
            if any(touches(location, region) for region in regions):
                yield Objection(at, f"`{function.name}` calls back a function that may use {what}")
            # The id is assumed to change only where the caller's own sources show it.
            if is_enclave_id:
                continue
            regions = reach.direct_writes | reach.direct_reads if is_write else reach.direct_writes
            is_hidden = group.is_of_ocalls and (is_copied or isinstance(root, ir.Variable | Global))
            is_apart = is_hidden or _is_apart(group, function.name, location, is_write)
            if not is_apart and any(touches(location, region) for region in regions):
                yield Objection(at, f"`{function.name}` may hold a pointer to {what}")
            if reach.everything:
                yield Objection(at, f"`{function.name}` may reach {what}, since {reach.everything}")


def _is_apart(group: Group, name: str, location: Location, is_write: bool) -> bool:
    """Whether the ecall follows only its own arguments, and those lead to other variables."""
    followed = group.function.crossings.reach(name).only_arguments
    if followed is None:
        return False
    for call in (each for each in group.calls if each.function.name == name):
        for parameter in (each for each, writes in followed.items() if writes or is_write):
            argument = call.arguments.get(parameter)
            root = behind(argument).root if argument else None
            if not isinstance(root, ir.Variable) or overlap(Location(root), location):
                return False
    return True


def _late_deferred_ocalls(group: Group) -> Objections:
    """Ecalls that cross together no longer run what they have deferred before the next starts."""
    if group.is_of_ocalls:
        return
    reaches = [group.function.crossings.reach(call.function.name) for call in group.calls]
    if any(reach.direct_reads or reach.direct_writes or reach.everything for reach in reaches):
        for call, reach in zip(group.calls, reaches, strict=True):
            if reach.defers:
                message = f"`{reach.defers}` is deferred, and would run after a later call"
                yield Objection(call.at, f"{message} that may use the host's memory")


def sites_of(group: Group) -> tuple[Site, ...]:
    source = group.function.source
    return tuple(
        Site(
            call.function.name,
            source.span(call.outer_call.at.begin, call.outer_call.at.end),
            tuple(wrapper.name for wrapper in call.wrappers),
        )
        for call in group.calls
    )


def times_run(group: Group) -> int:
    """How often the statement is likely to run in one call of its function."""
    parent = group.function.parent(group.statement)
    is_loop = isinstance(group.statement, ir.Loop | ir.RangeLoop)
    loops = group.function.loops_around(parent if is_loop and parent else group.statement)
    return int(LOOP_ROUNDS ** sum(not group.function.waits_in(loop) for loop in loops))


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
