"""Ways to narrow an interface, as far as one run shows: the sgx-perf paper, section 3.6."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bundlegen.model.interface import Side
from bundlegen.model.sdk_files import is_sdk_function
from bundlegen.profile import proposals
from bundlegen.profile.measure import Measured, Measurements
from bundlegen.profile.scan import Tally
from bundlegen.profile.schema import ECALL, OCALL
from bundlegen.profile.wording import listed


@dataclass(frozen=True, slots=True)
class InterfaceHint:
    kind: str  # private, allow or user_check
    call: str
    names: list[str]  # the ocalls that must allow it, the ecalls to allow, or the pointers
    message: str
    edl: str


def interface_hints(measurements: Measurements) -> list[InterfaceHint]:
    functions = list(measurements.functions.values())
    entered = defaultdict(list)
    for function in functions:
        for ocall in _reentries(function):
            entered[ocall].append(function.callee.function)
    hints = [hint for function in functions if (hint := _private(function))]
    hints += [hint for f in functions if (hint := _allow(f, sorted(entered[f.tally])))]
    return hints + list(_user_checks(measurements))


def _reentries(function: Measured) -> dict[Tally, int]:
    """The ocalls of its own enclave that an ecall ran in, and how often."""
    callee = function.callee
    return {
        parent: sum(bands)
        for parent, (bands, _) in function.tally.parents.items()
        if (callee.side, parent.callee.side) == (ECALL, OCALL)
        and parent.callee.interface == callee.interface
    }


def _private(function: Measured) -> InterfaceHint | None:
    declared, parents = function.callee.declaration, _reentries(function)
    if sum(parents.values()) < function.count or (declared and not declared.public):
        return None
    ocalls = sorted(parent.callee.function for parent in parents)
    message = f"`{function.name}` ran only inside {listed(ocalls)}, so it could be private"
    if function.is_marked:
        message += ", once it loses its marks"
    elif not declared:
        message += ", unless it is already"
    # Without its marks, a `length=` or a bundle that calls it would be an error.
    edl = "" if function.is_marked else proposals.private(function.callee)
    return InterfaceHint("private", function.name, ocalls, f"{message}.", edl)


def _allow(function: Measured, entered: list[str]) -> InterfaceHint | None:
    callee, declared = function.callee, function.callee.declaration
    if declared:
        unused = [name for name in declared.allow if name not in entered]
        if not unused or callee.kind == "bundle":
            return None
        entered = [name for name in declared.allow if name in entered]
        message = f"`{callee.name}` allows {listed(unused)}, which never ran inside it."
    elif entered:
        message = f"`{callee.name}` needs to allow only {listed(entered)}."
    else:
        return None
    # Without allow(), a marked ocall would no longer be direct: leave that line to the user.
    edl = "" if function.is_marked else proposals.allowing(callee, entered)
    return InterfaceHint("allow", callee.name, entered, message, edl)


def _user_checks(measurements: Measurements) -> Iterator[InterfaceHint]:
    for interface in measurements.interfaces:
        for declared in interface.functions:
            pointers = [p.name for p in declared.parameters if p.is_user_check]
            if pointers and not is_sdk_function(declared):
                review = (
                    "the enclave checks the range and reads the memory only once"
                    if declared.side is Side.TRUSTED
                    else "no address in the enclave leaves it"
                )
                message = (
                    f"`{declared.name}` takes {listed(pointers)} as user_check. Make sure that "
                    f"{review}."
                )
                yield InterfaceHint("user_check", declared.name, pointers, message, "")
