"""Warnings about EDL that is valid, but seldom does what its author meant."""

from collections.abc import Iterable
from functools import cache

from bundlegen.diagnostics import Diagnostic, in_order
from bundlegen.model.lints.imports import shadowed_imports
from bundlegen.model.lints.pointers import check_pointers
from bundlegen.model.lints.policy import Policy
from bundlegen.model.lints.silence import Silences
from bundlegen.model.lints.sizes import check_sizes
from bundlegen.model.lints.structs import check_structs
from bundlegen.model.load import Loaded, Options
from bundlegen.model.sdk_files import is_sdk_file

__all__ = ["Policy", "review"]


def review(
    loaded: Loaded, options: Options, policy: Policy, more: Iterable[Diagnostic] = ()
) -> tuple[Diagnostic, ...]:
    """The diagnostics of loading, `more`, and the lints, as switches and comments leave them."""
    silences = Silences(loaded.files)
    found = [*loaded.diagnostics, *more]
    if policy.wants_lints and loaded.partial:
        lints = [
            *check_pointers(loaded.partial, loaded.files),
            *check_sizes(loaded.partial, loaded.files),
            *check_structs(loaded.partial),
            *shadowed_imports(loaded, options),
            *silences.mistakes,
        ]
        is_theirs = cache(lambda path: path != loaded.files[0].path and is_sdk_file(path))
        found += (lint for lint in lints if lint.span and not is_theirs(lint.span.file))
    shown = policy.apply(item for item in found if not silences.cover(item))
    return in_order(map(silences.offered, shown))
