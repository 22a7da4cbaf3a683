"""The attribute block before a function: marks and calling conventions."""

from collections.abc import Iterator
from typing import NamedTuple

from bundlegen.diagnostics import Code, Diagnostic, Edit, Fix, Problem, respelling
from bundlegen.model.constants import evaluate
from bundlegen.model.extents import Scope
from bundlegen.model.fixes import removing
from bundlegen.model.interface import Invalidation, Memoize, Prefetch, Side, Special
from bundlegen.model.types import Constant, Sibling
from bundlegen.model.variables import conflict, repeated
from bundlegen.syntax import tree

MAX_CAPACITY = 1 << 24
MARKS = ("bundle", "memoize", "invalidates", "lazy", "prefetches")
CONVENTIONS = ("cdecl", "stdcall", "fastcall")
BUNDLE_KINDS = ("direct", "defer")
POLICIES = ("lru", "fifo")
_KNOWN = (*MARKS, *CONVENTIONS, "dllimport")


class Prefix(NamedTuple):
    marked: bool = False
    direct: bool = False
    deferred: bool = False
    memoize: Memoize | None = None
    invalidates: tuple[Invalidation, ...] = ()
    lazy: bool = False
    prefetches: tuple[Prefetch, ...] = ()
    convention: str | None = None
    dllimport: bool = False


def resolve_prefix(
    node: tree.Function, side: Side, scope: Scope, diagnostics: list[Diagnostic]
) -> Prefix:
    prefix = Prefix()
    given: dict[str, tree.Attribute] = {}
    for attribute in node.attributes.items if node.attributes else ():
        try:
            _check_place(attribute, side, given)
            given[attribute.name.text] = attribute
            prefix = _apply(prefix, attribute, scope)
        except Problem as problem:
            diagnostics.append(problem.diagnostic)
    marks = [attribute for word, attribute in given.items() if word in MARKS]
    if marks:
        diagnostics += (problem.diagnostic for problem in _check_marked(node, side, marks[0]))
    return prefix._replace(marked=bool(marks))


def _check_place(attribute: tree.Attribute, side: Side, given: dict[str, tree.Attribute]) -> None:
    word, span = attribute.name.text, attribute.name.span
    if word not in _KNOWN:
        advice, fixes = respelling(word, span, _KNOWN, f"a function takes {', '.join(_KNOWN)}")
        if word in BUNDLE_KINDS:
            advice = f"write `bundle({word})`"
        if word == "spin":
            advice = 'it goes on an import: `[spin] from "sgx_tstdc.edl" import *;`'
        message = f"unknown attribute `{word}`"
        raise Problem(Code.UNKNOWN_ATTRIBUTE, message, span, help=advice, fixes=fixes)
    if word in given:
        raise repeated(attribute)
    if word not in MARKS and side is Side.TRUSTED:
        message, fixes = f"`{word}` is only for ocalls", removing(word, attribute.span)
        raise Problem(Code.MISPLACED_ATTRIBUTE, message, span, "remove this", fixes=fixes)
    for other in given:
        if word in CONVENTIONS and other in CONVENTIONS:
            raise conflict(attribute, given[other])
        if "memoize" in (word, other) and {word, other} & {"invalidates", "lazy", "prefetches"}:
            advice = "a cache hit skips the call, so a function that changes state cannot be cached"
            raise conflict(attribute, given[other], advice)
    if word == "lazy" and (attribute.value or attribute.arguments is not None):
        raise Problem(Code.BAD_MARK, "`lazy` takes no settings", attribute.span)
    if attribute.value and word in MARKS:
        advice = f"write `{word}(...)`"
        raise Problem(Code.BAD_MARK, f"`{word}` takes no `=`", attribute.span, help=advice)
    if attribute.arguments is not None and word not in MARKS:
        raise Problem(Code.SYNTAX, f"`{word}` takes no parentheses", attribute.span)


def _apply(prefix: Prefix, attribute: tree.Attribute, scope: Scope) -> Prefix:
    word, arguments = attribute.name.text, attribute.arguments or ()
    if word == "bundle":
        for position, argument in enumerate(arguments):
            if position or not isinstance(argument, tree.Name) or argument.text not in BUNDLE_KINDS:
                raise Problem(Code.BAD_MARK, "`bundle` takes `direct` or `defer`", argument.span)
        deferred = any(isinstance(item, tree.Name) and item.text == "defer" for item in arguments)
        return prefix._replace(direct=bool(arguments), deferred=deferred)
    if word == "memoize":
        return prefix._replace(memoize=_memoize(arguments, scope))
    if word == "invalidates":
        if not arguments:
            message = "`invalidates` names no function"
            advice = "write `invalidates(f)`, where `f` is memoized"
            raise Problem(Code.BAD_INVALIDATION, message, attribute.span, help=advice)
        return prefix._replace(invalidates=tuple(_invalidation(item, scope) for item in arguments))
    if word == "lazy":
        return prefix._replace(lazy=True)
    if word == "prefetches":
        if not arguments:
            message = "`prefetches` names no function"
            advice = "write `prefetches(f(arguments))`, where `f` is memoized"
            raise Problem(Code.BAD_PREFETCH, message, attribute.span, help=advice)
        return prefix._replace(prefetches=tuple(_prefetch(item, scope) for item in arguments))
    if word == "dllimport":
        return prefix._replace(dllimport=True)
    return prefix._replace(convention=word)


def _check_marked(node: tree.Function, side: Side, mark: tree.Attribute) -> Iterator[Problem]:
    if side is Side.TRUSTED and not node.public:
        yield Problem(
            Code.BAD_MARK,
            f"private ecall `{node.name.text}` cannot be marked",
            mark.span,
            help="the host can call a marked function at any time; add `public` or remove the mark",
            fixes=(Fix("Make it `public`", (Edit(node.result.span.start, "public "),)),),
        )
    if node.transition_using_threads:
        yield Problem(
            Code.BAD_MARK,
            f"`transition_using_threads` cannot be combined with `{mark.name.text}`",
            node.transition_using_threads,
            "remove this",
            "a marked function is switchless already",
            fixes=removing("transition_using_threads", node.transition_using_threads),
        )


def _memoize(arguments: tuple[tree.Expression, ...], scope: Scope) -> Memoize:
    settings: dict[str, tree.Expression] = {}
    for argument in arguments:
        match argument:
            case tree.Operation(_, "=", (tree.Name(_, "capacity" | "policy" as word), value)):
                if word in settings:
                    raise Problem(Code.BAD_MARK, f"`{word}` is given twice", argument.span)
                settings[word] = value
            case _:
                message = "`memoize` takes `capacity=N` and `policy=lru` or `policy=fifo`"
                raise Problem(Code.BAD_MARK, message, argument.span)
    default = Memoize()
    capacity, policy = default.capacity, default.policy
    if written := settings.get("capacity"):
        capacity = evaluate(written, scope.enumerators, scope.siblings).value or 0
        if not 1 <= capacity <= MAX_CAPACITY:
            message = f"the capacity must be a number from 1 to {MAX_CAPACITY}"
            advice = "it may use the EDL's macros and enumerators, but no constant from a header"
            raise Problem(Code.BAD_MARK, message, written.span, help=advice)
    if written := settings.get("policy"):
        if not isinstance(written, tree.Name) or written.text not in POLICIES:
            raise Problem(Code.BAD_MARK, "the policy must be `lru` or `fifo`", written.span)
        policy = written.text
    return Memoize(capacity, policy)


def _invalidation(item: tree.Expression, scope: Scope) -> Invalidation:
    match item:
        case tree.Name(span, target):
            return Invalidation(target, span)
        case tree.Call(_, tree.Name(span, target), arguments):
            return Invalidation(target, span, key=tuple(_operand(a, scope) for a in arguments))
        case tree.Operation(_, "==", (tree.Name(span, target), value)):
            result = _operand(value, scope)
            return Invalidation(target, span, result=None if result is Special.ANY else result)
    message = "expected `f`, `f(arguments)` or `f == value`"
    raise Problem(Code.BAD_INVALIDATION, message, item.span)


def _prefetch(item: tree.Expression, scope: Scope) -> Prefetch:
    match item:
        case tree.Call(_, tree.Name(span, target), arguments):
            return Prefetch(target, span, tuple(_operand(each, scope) for each in arguments))
    raise Problem(Code.BAD_PREFETCH, "expected `f(arguments)`", item.span)


def _operand(node: tree.Expression, scope: Scope) -> Sibling | Constant | Special:
    if isinstance(node, tree.Name):
        if node.text in ("return", "_"):
            return Special(node.text)
        if node.text in scope.siblings:
            return Sibling(node.text)
    return evaluate(node, scope.enumerators, scope.siblings)
