"""The EDL that advice proposes. Without the interface, `...` stands for what is unknown."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from bundlegen.edl.bundles import BundleWriter, in_sequence
from bundlegen.edl.eligibility import Facts, why_direct
from bundlegen.edl.names import bundle_name
from bundlegen.edl.printer import print_declaration
from bundlegen.model import body
from bundlegen.model.interface import Function
from bundlegen.profile.catalogue import UNKNOWN_PARAMETERS, UNKNOWN_TYPE, Callee


def marked(callee: Callee, facts: Facts) -> str:
    function = callee.model
    direct = bool(why_direct(function, facts))
    return print_declaration(
        replace(function, marked=True, direct=direct, transition_using_threads=False)
    )


def private(callee: Callee) -> str:
    return print_declaration(replace(callee.model, public=False))


def allowing(callee: Callee, ecalls: Sequence[str]) -> str:
    return print_declaration(replace(callee.model, allow=tuple(ecalls)))


def bundle(callees: Sequence[Callee], taken: Collection[str]) -> Function:
    """Makes the calls in order."""
    functions = [callee.model for callee in callees]
    name = bundle_name("_".join(function.name for function in functions), taken)
    if all(callee.declaration for callee in callees):
        return in_sequence(name, functions, taken)
    writer = BundleWriter(name, taken)
    for function in functions:
        writer.add_statement(body.Call(function.name, (body.Text("..."),)))
    sketch = writer.finish(functions[0].side, functions)
    return replace(sketch, result=UNKNOWN_TYPE, parameters=UNKNOWN_PARAMETERS)
