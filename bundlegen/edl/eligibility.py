"""Whether a function may be marked, and whether its mark must be `direct`.

Each answer is a clause for the user, or None. Every tool that proposes a mark asks here.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bundlegen.diagnostics import has_errors
from bundlegen.edl.signs import reads_error_of_earlier_calls, sign_of_blocking, sign_of_tie
from bundlegen.model import caches, deferral
from bundlegen.model.configuration import Configuration
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Function, Memoize, Side
from bundlegen.model.reserved import extra_names, stub_names
from bundlegen.model.sdk_files import runs_threads


@dataclass(frozen=True)
class Facts:
    """What is known beyond a function's own declaration. None stands for what was not given."""

    functions: Sequence[Function] = ()  # of the whole interface
    configuration: Configuration | None = None
    # From the sources, by EDL name: why a function needs its caller's thread, or "" if it does
    # not. One that was not seen is absent.
    ties: Mapping[str, str] | None = None
    # From a trace: why the built enclave's ecalls may need their callers' threads, or "" if its
    # file shows that none does.
    thread_state: str | None = None

    @property
    def is_traced(self) -> bool:
        return self.thread_state is not None

    @cached_property
    def error_readers(self) -> dict[Side, str]:
        return {f.side: f.name for f in self.functions if reads_error_of_earlier_calls(f)}


def why_unmarkable(
    function: Function, facts: Facts | None = None, taken: Collection[str] = ()
) -> str | None:
    """`taken` has the names that its further stubs must not collide with."""
    if function.body:
        return "it is a bundle, which takes no marks"
    if runs_threads(function.name):
        return "Intel's SDK runs its own threads with it"
    if function.side is Side.TRUSTED and not function.public:
        return "it is private"
    facts = facts or Facts()
    if function.transition_using_threads and (
        tie := _bound_policy(function, facts) or why_direct(function, facts)
    ):
        return f"{tie}; a mark would stop it being switchless"
    for _, name in extra_names(function, function.name, graphs=True):
        if name in taken:
            return f"marking `{function.name}` generates `{name}`, which is taken"
    reserved = stub_names(replace(function, marked=True))
    clashes = [item.name for item in function.parameters if item.name in reserved.parameters]
    if function.name in reserved.functions:
        clashes.append(function.name)
    return f"`{clashes[0]}` is a name in the generated stub of a marked call" if clashes else None


def why_not_deferred(function: Function, taken: Collection[str] = ()) -> str | None:
    """What its declaration shows. Only the user knows whether its effect can wait."""
    for reason, _ in deferral.obstacles(function):
        return reason
    return why_unmarkable(function, taken=taken)


def why_not_memoized(
    ocall: Function, definitions: Definitions, taken: Collection[str] = ()
) -> str | None:
    """What its declaration shows. Only the user knows whether its answer stays the same."""
    if ocall.side is Side.TRUSTED:
        return "it is an ecall, whose writers `bundlegen suggest` has to find"
    if ocall.invalidates:
        return "it has `invalidates`, which a hit would skip"
    for found in caches.check_memoize(ocall, definitions):
        if has_errors([found]):
            return found.message.partition(": ")[2]
    return why_unmarkable(replace(ocall, memoize=Memoize()), taken=taken)


def why_direct(function: Function, facts: Facts) -> str | None:
    """The sources decide first, then the configuration and the built enclave, and names last."""
    if function.allow:
        return "it has `allow()`, and nested ecalls belong on the caller's thread"
    if facts.ties is not None and function.name in facts.ties:
        return facts.ties[function.name] or None
    is_ecall = function.side is Side.TRUSTED
    if sign := (is_ecall and facts.thread_state) or _bound_policy(function, facts):
        return sign
    if function.transition_using_threads:
        return None  # its author lets other threads run it, which outweighs any guess
    if function.name.startswith("u_sgxprotectedfs_"):
        return None  # the SDK's protected files keep nothing on the host's thread
    if facts.ties is not None:
        return "its source was not seen"
    if is_ecall and facts.is_traced:
        return None
    return _guess(function, facts)


def _bound_policy(function: Function, facts: Facts) -> str | None:
    if function.side is Side.TRUSTED and facts.configuration and facts.configuration.is_bound:
        return f"{facts.configuration.path} has TCSPolicy 0, so each thread keeps its enclave state"
    return None


def _guess(function: Function, facts: Facts) -> str | None:
    if sign := sign_of_tie(function):
        return sign
    # A trace has measured how long it takes.
    if not facts.is_traced and (sign := sign_of_blocking(function)):
        return sign
    if reader := facts.error_readers.get(function.side):
        return f"it may leave an error on its thread for `{reader}` to read"
    return None
