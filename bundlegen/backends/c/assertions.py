"""What generated C checks as it is compiled, since the EDL alone cannot tell."""

from collections.abc import Iterator

from bundlegen.backends.c import comments
from bundlegen.model.constants import header_names
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Interface, Variable
from bundlegen.model.types import Constant, terms

# Kinds 1 to 4 are the integers. C++ takes a `const` object for a constant, and so do we.
_MACRO = """\
#define BUNDLEGEN_ASSERT_INTEGER_CONSTANT(name) \\
    __extension__ _Static_assert( \\
        __builtin_classify_type(name) >= 1 && __builtin_classify_type(name) <= 4 && \\
            (__builtin_types_compatible_p(__typeof__(name) *, const __typeof__(name) *) || \\
             __builtin_constant_p(name)), \\
        "the EDL uses " #name " as a size, but it is not an integer constant")"""


def size_assertions(interface: Interface) -> str:
    """For the end of the enclave's file. A function would give its address as the size."""
    names = dict.fromkeys(
        name
        for variable in _copied(interface)
        if variable.copy
        for term in terms(variable.copy.size, variable.copy.count, *variable.dimensions)
        if isinstance(term, Constant)
        for name in header_names(term)
    )
    if not names:
        return ""
    checks = (f"BUNDLEGEN_ASSERT_INTEGER_CONSTANT({name});" for name in names)
    lines = ["", comments.marker("sizes from headers"), "", "#ifndef __cplusplus", _MACRO]
    return "\n".join([*lines, *checks, "#endif", ""])


def _copied(interface: Interface) -> Iterator[Variable]:
    definitions = Definitions(interface.types)
    for function in interface.functions:
        for parameter in function.parameters:
            if parameter.copy:
                record = definitions.record(parameter.type)
                yield from (parameter, *(record.members if record else ()))
