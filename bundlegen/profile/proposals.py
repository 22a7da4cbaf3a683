"""The EDL that advice proposes. A draft is empty where a trace knows too little for a valid one."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from bundlegen.edl.bundles import in_sequence
from bundlegen.edl.eligibility import Facts, why_direct
from bundlegen.edl.names import bundle_name
from bundlegen.edl.printer import mark_attributes, print_bundle, print_declaration
from bundlegen.model.interface import Function, Memoize
from bundlegen.profile.catalogue import Callee


def marked(callee: Callee, facts: Facts) -> str:
    direct = bool(why_direct(callee.model, facts))
    return _with_marks(callee, replace(callee.model, direct=direct))


def deferred(callee: Callee) -> str:
    return _with_marks(callee, replace(callee.model, direct=True, deferred=True))


def memoized(callee: Callee, facts: Facts) -> str:
    """A miss is a marked call, so it needs `direct` where a plain mark would."""
    function = callee.model
    direct = function.direct if function.marked else bool(why_direct(function, facts))
    return _with_marks(callee, replace(function, direct=direct, memoize=Memoize()))


def spinning(file: str) -> str:
    return f'[spin] from "{file}" import *;'


def private(callee: Callee) -> str:
    return print_declaration(replace(callee.model, public=False)) if callee.declaration else ""


def allowing(callee: Callee, ecalls: Sequence[str]) -> str:
    function = replace(callee.model, allow=tuple(ecalls))
    return print_declaration(function) if callee.declaration else ""


def bundle(callees: Sequence[Callee], taken: Collection[str]) -> tuple[str, str]:
    """The name and the text of a bundle that makes the calls in order."""
    functions = [callee.model for callee in callees]
    name = bundle_name("_".join(function.name for function in functions), taken)
    is_known = all(callee.declaration for callee in callees)
    if not is_known or not all(callee.has_storable_result for callee in callees[:-1]):
        return name, ""
    return name, print_bundle(in_sequence(name, functions, taken))


def _with_marks(callee: Callee, function: Function) -> str:
    function = replace(function, marked=True, transition_using_threads=False)
    # An import can add marks, but cannot take `transition_using_threads` away.
    if (file := callee.imported_from) and not callee.model.transition_using_threads:
        return f'[{", ".join(mark_attributes(function))}] from "{file}" import {function.name};'
    return print_declaration(function) if callee.declaration else ""
