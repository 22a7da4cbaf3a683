"""Whether a function may be marked, and whether its mark must be `direct`.

Each answer is a clause for the user, or None. `ties` is what the sources show, by EDL name: why a
function needs its caller's thread, or "" if it does not. One that was not seen is absent.
Without any sources, `ties` is None.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from bundlegen.edl.signs import sign_of_tie
from bundlegen.model.interface import Function, Side
from bundlegen.model.reserved import extra_names, stub_names
from bundlegen.model.sdk_files import is_sdk_function


def why_unmarkable(
    function: Function, ties: Mapping[str, str] | None = None, taken: Collection[str] = ()
) -> str | None:
    """`taken` has the names that its further stubs must not collide with."""
    if function.body:
        return "it is a bundle, which takes no marks"
    if is_sdk_function(function):
        return "it belongs to Intel's SDK"
    if function.side is Side.TRUSTED and not function.public:
        return "it is private"
    if function.transition_using_threads and (tie := why_direct(function, ties)):
        return f"{tie}; a mark would stop it being switchless"
    for _, name in extra_names(function, function.name, graphs=True):
        if name in taken:
            return f"marking `{function.name}` generates `{name}`, which is taken"
    reserved = stub_names(replace(function, marked=True))
    clashes = [item.name for item in function.parameters if item.name in reserved.parameters]
    if function.name in reserved.functions:
        clashes.append(function.name)
    return f"`{clashes[0]}` is a name in the generated stub of a marked call" if clashes else None


def why_direct(function: Function, ties: Mapping[str, str] | None = None) -> str | None:
    if function.allow:
        return "it has `allow()`, and nested ecalls belong on the caller's thread"
    if ties and (tie := ties.get(function.name)):
        return tie
    if function.transition_using_threads:
        return None  # its author lets other threads run it, which outweighs a guess from its name
    if ties is not None and function.name not in ties:
        return "its source was not seen"
    return sign_of_tie(function)
