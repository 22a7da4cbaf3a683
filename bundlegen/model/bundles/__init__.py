"""Checks the bodies of bundles, and works out what each inherits from its callees."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from bundlegen.diagnostics import Code, Diagnostic, error
from bundlegen.model.bundles.statements import StatementChecker
from bundlegen.model.bundles.terms import Context
from bundlegen.model.constants import Enumerators
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Function, Interface
from bundlegen.syntax import tree


def check_bundles(
    nodes: Sequence[tree.Function],
    interface: Interface,
    enumerators: Enumerators,
    excused: Callable[[str], bool],
    diagnostics: list[Diagnostic],
) -> tuple[Function, ...]:
    """`excused` tells the names about which a complaint would only echo an earlier error."""
    context = Context(
        Definitions(interface.types),
        enumerators,
        {function.name: function for function in interface.ecalls + interface.ocalls},
        {bundle.name for bundle in interface.bundles},
        interface.has_no_headers,
        excused,
    )
    checked = []
    for node, bundle in zip(nodes, interface.bundles, strict=True):
        if node.body and len(bundle.parameters) == len(node.parameters):
            bundle = _check(bundle, node.body, context, diagnostics)
        context.callable.setdefault(bundle.name, bundle)
        checked.append(bundle)
    return tuple(checked)


def _check(
    bundle: Function, node: tree.Block, context: Context, diagnostics: list[Diagnostic]
) -> Function:
    checker = StatementChecker(bundle, context, diagnostics)
    body = checker.check(node)
    callees = list(checker.callees.values())
    if not callees and checker.is_whole:
        advice = "its callees decide whether it runs in the enclave or on the host"
        message = f"bundle `{bundle.name}` calls nothing"
        diagnostics.append(error(Code.BAD_CALLEE, message, bundle.span, help=advice))
    return replace(bundle, body=body).calling(callees)
