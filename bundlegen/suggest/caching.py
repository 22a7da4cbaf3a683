"""The hint `memoize`: a getter that is asked the same thing again."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from bundlegen.model.interface import Direction, Function, Side
from bundlegen.model.sdk_files import is_sdk_file
from bundlegen.suggest.calls import Calls
from bundlegen.suggest.effects import Observer
from bundlegen.suggest.execution import Call
from bundlegen.suggest.fixes import Finding, Fix
from bundlegen.suggest.library import Work
from bundlegen.suggest.loops import loops_around, marked, repetitions
from bundlegen.suggest.memory import ANYWHERE
from bundlegen.suggest.results import Hint
from bundlegen.suggest.rewrite import Scope
from bundlegen.suggest.sequences import is_written
from bundlegen.suggest.sources import Objection
from bundlegen.suggest.tree import Node, is_local

# For a function whose source is not at hand, its name is all that there is to go by.
_READING = {
    "get",
    "is",
    "has",
    "count",
    "size",
    "length",
    "len",
    "lookup",
    "find",
    "version",
    "num",
}
_CHANGING = {
    *("set", "add", "put", "insert", "update", "increment", "inc", "decrement", "dec", "reset"),
    *("remove", "delete", "create", "next", "random", "rand", "time", "nonce"),
}
_LOCKING = {Work.LOCK, Work.UNLOCK}


def find_getters(calls: Calls, scope: Scope) -> Iterator[Finding]:
    alike: dict[object, list[Call]] = defaultdict(list)
    for call in calls.within(scope.routine.body, scope.routine):
        if _is_getter(scope.observer, call.function):
            alike[call.function.name, tuple(node.shape for node in _inputs(call))].append(call)
    for group in alike.values():
        first, last = group[0].node, group[-1].node
        loop = next(loops_around(scope, first), None)
        if loop and first.kind == "repeated call" and _stays(scope, group[0], [loop]):
            saved = sum(repetitions(scope, call.node) for call in group) - 1
        else:
            nodes = scope.routine.body.walk() if len(group) > 1 else ()
            between = [n for n in nodes if first.place < n.place < last.place]
            saved = len(group) - 1 if _stays(scope, group[0], between) else 0
        if saved > 0 and not any(scope.source.is_silenced(c.node.place, "memoize") for c in group):
            yield _finding(calls, scope, group, saved)


def _inputs(call: Call) -> list[Node]:
    pairs = zip(call.function.parameters, call.arguments, strict=True)
    return [*filter(None, [call.eid]), *(node for parameter, node in pairs if parameter.is_input)]


def _stays(scope: Scope, call: Call, code: list[Node]) -> bool:
    """Whether the code names no input as something to change."""
    own = [scope.observer.of(node, scope.routine) for node in _inputs(call)]
    places = {place for effects in own for place in effects.reads}
    places |= {scope.memory.pointee(node) or "" for node in _inputs(call) if node.type.element}
    writes = (scope.observer.of(node, scope.routine).writes for node in code)
    local = {place for place in places if is_local(place)}
    return all(effects.is_pure for effects in own) and not any(local & w for w in writes)


def _is_getter(observer: Observer, function: Function) -> bool:
    if function.side is not Side.TRUSTED or function.memoize or function.body:
        return False
    outputs = [parameter for parameter in function.parameters if is_written(parameter)]
    if any(not p.copy or Direction.IN in p.copy.direction for p in outputs):
        return False
    if function.invalidates or (function.result.is_void and not outputs):
        return False
    if routine := observer.program.definition(function):
        effects = observer.summary(routine)
        if _shared(effects.writes) or set(effects.work) - _LOCKING - {Work.UNKNOWN}:
            return False
        if Work.UNKNOWN not in effects.work:
            return True
    words = set(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", function.name).lower().split("_"))
    return bool(words & _READING) and not words & _CHANGING


def _shared(places: set[str]) -> set[str]:
    """Without the copies that a bridge passes."""
    return {place for place in places if not is_local(place)}


def _writers(observer: Observer, reads: set[str]) -> list[Function]:
    """The ecalls that may change these places. One too many costs only hits."""
    found = []
    for ecall in observer.program.interface.ecalls:
        if reads and (routine := observer.program.definition(ecall)):
            effects = observer.summary(routine)
            writes = _shared(effects.writes)
            if (
                any(p.is_pointer and not p.copy for p in ecall.parameters)
                and effects.writes - writes
            ):
                writes.add(ANYWHERE)
            is_vague = ANYWHERE in reads | writes
            if writes & reads or (writes and is_vague) or Work.UNKNOWN in effects.work:
                found.append(ecall)
    return found


def _finding(calls: Calls, scope: Scope, group: list[Call], saved: int) -> Finding:
    getter, program = group[0].function, scope.program
    routine = program.definition(getter)
    writers = (
        _writers(scope.observer, _shared(scope.observer.summary(routine).reads)) if routine else []
    )
    sites = tuple(calls.site(call, scope.routine) for call in group)
    hint = Hint(
        "memoize",
        sites[0].span.to(sites[-1].span),
        scope.routine.name,
        sites,
        f"`{getter.name}` is called again with the same arguments",
        saved,
        "\n".join(
            [
                marked(getter, "memoize"),
                *(marked(w, f"invalidates({getter.name})") for w in writers),
            ]
        ),
        writers=tuple(writer.name for writer in writers) if routine else None,
    )
    try:
        return Finding(hint, _fix(scope, getter, writers))
    except Objection as reason:
        return Finding(replace(hint, reason=str(reason)))


def _fix(scope: Scope, getter: Function, writers: list[Function]) -> Fix:
    program = scope.program
    routine = program.definition(getter)
    if routine is None:
        raise Objection("without the enclave's source, nothing shows what changes the result")
    effects = scope.observer.summary(routine)
    if Work.UNKNOWN in effects.work:
        raise Objection(
            f"`{getter.name}` uses `{effects.work[Work.UNKNOWN]}`, whose effects are unknown"
        )
    if any(parameter.is_pointer and not parameter.copy for parameter in getter.parameters):
        raise Objection(f"`{getter.name}` takes a `user_check` pointer")
    if ANYWHERE in effects.reads and any(
        p.is_pointer and not p.copy for f in program.interface.functions for p in f.parameters
    ):
        raise Objection(f"`{getter.name}` follows a pointer that may lead to the host's memory")
    if scope.edl.needs_its_thread(getter):
        raise Objection(f"the result of `{getter.name}` may depend on the calling thread")
    for ecall in program.interface.ecalls:
        if (
            _shared(effects.reads)
            and not program.definition(ecall)
            and not is_sdk_file(ecall.span.file)
        ):
            raise Objection(
                f"the source of `{ecall.name}`, which may change the result, was not given"
            )
    fix = Fix()
    for function in (getter, *writers):
        scope.edl.check_markable(function)
        word = "memoize" if function is getter else f"invalidates({getter.name})"
        fix.marks += [*scope.edl.mark(function), (function.name, word)]
    return fix
