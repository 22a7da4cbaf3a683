"""The bundles that `suggest` proposes, as additions to the EDL alone."""

from collections.abc import Iterable
from dataclasses import replace

from bundlegen.edl.printer import print_bundle
from bundlegen.model.interface import Function, Interface
from bundlegen.suggest.results import Hint


def new_bundles(interface: Interface, hints: Iterable[Hint]) -> dict[str, Function]:
    """By name, less those that the interface has already under any name."""
    known = set(map(_nameless, interface.bundles))
    found = {}
    for bundle in (hint.bundle for hint in hints if hint.fixable and hint.bundle):
        if _nameless(bundle) not in known:
            known.add(_nameless(bundle))
            found[bundle.name] = bundle
    return found


def _nameless(bundle: Function) -> str:
    return print_bundle(replace(bundle, name="_"))
