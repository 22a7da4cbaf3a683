"""What generated C checks as it is compiled, since the EDL alone cannot tell."""

from collections.abc import Iterator

from bundlegen.backends.c import comments
from bundlegen.model.constants import header_names
from bundlegen.model.definitions import Definitions, keyword_of
from bundlegen.model.interface import Interface, Record, Variable
from bundlegen.model.layout import Layouts
from bundlegen.model.types import Constant, CType, Kind, terms

# Kinds 1 to 4 are the integers. C++ takes a `const` object for a constant, and so do we. All else
# must do as the initializer of a literal at file scope.
_MACRO = """\
#define BUNDLEGEN_ASSERT_INTEGER_CONSTANT(name) \\
    __extension__ _Static_assert( \\
        __builtin_classify_type(name) >= 1 && __builtin_classify_type(name) <= 4 && \\
            sizeof((size_t){(size_t)__builtin_choose_expr(__builtin_types_compatible_p( \\
                __typeof__(name) *, const __typeof__(name) *), 0, (name))}), \\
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


def rust_assertions(interface: Interface) -> str:
    """The sizes that the Rust bindings take for granted, and that a header could change."""
    definitions = Definitions(interface.types)
    layouts = Layouts(definitions)
    sizes = {"bool": 1} if uses_bool(interface) else {}
    for name, definition in definitions.by_name.items():
        if layout := layouts.of_type(CType(name, Kind.FOREIGN)):
            sizes[f"{keyword_of(definition)} {name}"] = layout.size
    checks = [
        f'_Static_assert(sizeof({name}) == {size}, "Rust takes {name} for {size} bytes");'
        for name, size in sizes.items()
    ]
    return "\n".join(["", comments.marker("sizes in Rust"), "", *checks, ""]) if checks else ""


def uses_bool(interface: Interface) -> bool:
    records = [item for item in interface.types if isinstance(item, Record)]
    types = [member.type for record in records for member in record.members]
    for function in interface.functions:
        types += [function.result, *(parameter.type for parameter in function.parameters)]
    is_defined = any(item.name == "bool" for item in interface.types)
    return not is_defined and any(ctype.base == "bool" for ctype in types)
