"""The EDL's names, types and constants as Rust, on x86-64 Linux."""

import re
from collections.abc import Callable, Iterable

from bundlegen.diagnostics import Code, Problem, Span
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Enumeration, Interface, Record, Variable
from bundlegen.model.spelling import INTEGERS
from bundlegen.model.types import Constant, CType, Kind

VOID = "core::ffi::c_void"
BOOL = "support::Bool"

_BUILT_IN = {
    **{name: f"{'i' if signed else 'u'}{bits}" for name, (bits, signed) in INTEGERS.items()},
    "size_t": "usize",
    "char": "core::ffi::c_char",
    "bool": BOOL,
    "void": VOID,
    "float": "f32",
    "double": "f64",
    "ssize_t": "isize",
    "ptrdiff_t": "isize",
    "intptr_t": "isize",
    "uintptr_t": "usize",
    "_Bool": BOOL,
    "sgx_status_t": "support::Status",
    "sgx_enclave_id_t": "u64",
}
_KEYWORDS = re.compile(
    "abstract|as|async|await|become|box|dyn|false|final|fn|gen|impl|in|let|loop|macro|match|mod"
    "|move|mut|override|priv|pub|ref|trait|true|try|type|typeof|unsafe|unsized|use|virtual|where"
    "|yield"
)
# These have no raw form, or would be read as patterns.
_UNUSABLE = re.compile("_|self|Self|super|crate|Ok|Err|Some|None")
# The bindings use these themselves.
_OUR_TYPES = re.compile("[iu](8|16|32|64|128|size)|f32|f64|core|support|types")
_OUR_VALUES = re.compile("size_of|size_of_val|Status|Bool|Option|Result|signatures")
_TOKEN = re.compile(r"sizeof\((?:struct |union )?(\w+)\)|(\d+)[uL]*|(\w+)|([-+*/() ]|<<)|.")


def identifier(name: str) -> str:
    if _UNUSABLE.fullmatch(name):
        return f"{name}_"
    return f"r#{name}" if _KEYWORDS.fullmatch(name) else name


def type_name(name: str) -> str:
    return f"{name}_" if _OUR_TYPES.fullmatch(name) else identifier(name)


def value_name(name: str) -> str:
    """Of a function or a parameter. A function also gives its name to types."""
    return f"{name}_" if _OUR_VALUES.fullmatch(name) else type_name(name)


class Speller:
    def __init__(self, interface: Interface, module: str | None) -> None:
        """`module` is the path of the user's module that has what the headers define."""
        self.definitions = Definitions(interface.types)
        self._interface, self._module = interface, module
        enums = (item for item in interface.types if isinstance(item, Enumeration))
        self._enumerators = {item.name for enum in enums for item in enum.enumerators}
        self._with_pointers = self._records_holding(lambda ctype: ctype.pointers > 0)
        self._with_long_double = self._records_holding(_is_long_double)

    def holds_pointers(self, ctype: CType) -> bool:
        """As far as the EDL shows."""
        return ctype.pointers > 0 or self._is_among(ctype, self._with_pointers)

    def is_missing(self, ctype: CType) -> bool:
        """Rust has no `long double`, and so nothing that holds one."""
        return _is_long_double(ctype) or self._is_among(ctype, self._with_long_double)

    def type(self, ctype: CType, span: Span) -> str:
        if ctype.pointers:
            return self.pointer(ctype.const[-2], self.type(ctype.pointee(), span))
        if self.is_missing(ctype):
            return VOID  # only ever behind a pointer
        name = ctype.base.split()[-1]
        if self.definitions.of(ctype):
            return f"types::{type_name(name)}"
        if ctype.base in _BUILT_IN:
            return _BUILT_IN[ctype.base]
        if ctype.kind is not Kind.FOREIGN and self._interface.has_no_headers:
            return VOID  # a tag that nothing completes
        return self._from_header(name, span)

    def array(self, element: CType, bounds: Iterable[Constant], span: Span) -> str:
        text = self.type(element, span)
        for bound in reversed(list(bounds)):
            text = f"[{text}; {self.constant(bound, 'usize', span)}]"
        return text

    def parameter(self, parameter: Variable) -> str:
        """Its type as C passes it."""
        ctype, span = parameter.type, parameter.span
        if parameter.dimensions or parameter.isary:
            return self.pointer(ctype.const[-1], self.array(ctype, parameter.dimensions[1:], span))
        return self.type(ctype, span)

    @staticmethod
    def pointer(is_const: bool, target: str) -> str:
        return f"*{'const' if is_const else 'mut'} {target}"

    def constant(self, constant: Constant, integer: str, span: Span) -> str:
        """An expression of the type `integer`."""

        def translated(token: re.Match[str]) -> str:
            measured, number, name, symbol = token.groups()
            if measured:
                target = self.type(CType(measured, Kind.FOREIGN), span)
                return f"(size_of::<{target}>() as {integer})"
            if name in self._enumerators:
                return f"(types::{identifier(name)} as {integer})"
            if name and name not in _BUILT_IN:
                return f"({self._from_header(name, span)} as {integer})"
            if number or symbol:
                return str(number or symbol)
            message = f"`{constant.text}` cannot be written in Rust"
            advice = "give it a name in a header, and use that name"
            raise Problem(Code.NO_RUST_BINDING, message, span, help=advice)

        if constant.value is not None:
            return str(constant.value)
        return _TOKEN.sub(translated, constant.text)

    def _from_header(self, name: str, span: Span) -> str:
        if self._module is None:
            message = f"`{name}` comes from a header, and Rust cannot read that"
            advice = "name a module that has it, such as bindgen's, with `--rust-types crate::sys`"
            raise Problem(Code.NO_RUST_BINDING, message, span, help=advice)
        return f"{self._module}::{identifier(name)}"

    def _records_holding(self, is_sought: Callable[[CType], bool]) -> set[str]:
        names: set[str] = set()
        for record in self._interface.types:
            if isinstance(record, Record) and any(
                is_sought(member.type) or self._is_among(member.type, names)
                for member in record.members
            ):
                names.add(record.name)
        return names

    def _is_among(self, ctype: CType, names: set[str]) -> bool:
        record = self.definitions.record(ctype)
        return record is not None and not ctype.pointers and record.name in names


def _is_long_double(ctype: CType) -> bool:
    return ctype.base == "long double" and not ctype.pointers
