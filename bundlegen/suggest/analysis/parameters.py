"""Matches the arguments of LLVM IR to the parameters of an EDL function."""

from bundlegen.model.interface import Function, Variable
from bundlegen.model.types import Kind


def may_be_unchecked(function: Function, position: int | None) -> bool:
    """Whether a pointer at this position of the IR, or at any, may cross as it is, uncopied."""
    possible = function.parameters
    # A struct may take no argument or several, which moves the later ones.
    if position is not None and all(map(_is_one_argument, possible[: position + 1])):
        possible = possible[position : position + 1]
    return not all(map(_is_number_or_copied, possible))


def _is_one_argument(parameter: Variable) -> bool:
    return parameter.is_pointer or parameter.type.kind in (Kind.INTEGER, Kind.FLOATING, Kind.ENUM)


def _is_number_or_copied(parameter: Variable) -> bool:
    if parameter.copy:
        return not parameter.copy.unchecked
    return not parameter.is_pointer and _is_one_argument(parameter)
