"""A function's frame: the struct in which its result and arguments cross, on every path."""

from dataclasses import dataclass
from enum import Enum, auto

from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Content, Function, Side, Variable
from bundlegen.model.types import CType, Kind

_INT = CType("int", Kind.INTEGER)
_SIZE = CType("size_t", Kind.INTEGER)
_UNTYPED_POINTER = CType("void", Kind.VOID).pointer()


class Role(Enum):
    RESULT = auto()
    ERRNO = auto()
    VALUE = auto()
    ADDRESS = auto()  # a pointer whose target is neither checked nor copied
    BUFFER = auto()  # a pointer whose target is copied
    STRING_SIZE = auto()  # of the string before it, in bytes, as the host has measured it


@dataclass(frozen=True, slots=True)
class Field:
    role: Role
    name: str  # of the parameter that it belongs to; empty for the result and errno
    type: CType
    is_array: bool = False  # it holds the address of an array, without the array's type
    may_be_const: bool = False  # it may have a const member, so it is copied and never assigned
    clears_padding: bool = False  # it leaves the enclave, and may be a long double


@dataclass(frozen=True, slots=True)
class Frame:
    fields: tuple[Field, ...]  # in the order of the argument block of Intel's bridges

    @property
    def result(self) -> Field | None:
        return next(iter(self._with(Role.RESULT)), None)

    @property
    def errno(self) -> Field | None:
        return next(iter(self._with(Role.ERRNO)), None)

    @property
    def arguments(self) -> tuple[Field, ...]:
        """One for each parameter."""
        return self._with(Role.VALUE, Role.ADDRESS, Role.BUFFER)

    @property
    def string_sizes(self) -> tuple[Field, ...]:
        return self._with(Role.STRING_SIZE)

    @property
    def padded_arguments(self) -> tuple[Field, ...]:
        return tuple(field for field in self.arguments if field.clears_padding)

    def argument(self, name: str) -> Field:
        return next(field for field in self.arguments if field.name == name)

    def _with(self, *roles: Role) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if field.role in roles)


def plan_frame(function: Function, definitions: Definitions) -> Frame:
    fields = []
    if not function.result.is_void:
        fields.append(_result(function, definitions))
    if function.propagate_errno:
        fields.append(Field(Role.ERRNO, "", _INT))
    for parameter in function.parameters:
        fields.append(_argument(function, parameter, definitions))
        if is_measured_by_caller(function, parameter):
            fields.append(Field(Role.STRING_SIZE, parameter.name, _SIZE))
    return Frame(tuple(fields))


def is_array(parameter: Variable) -> bool:
    return bool(parameter.dimensions or parameter.isary)


def is_measured_by_caller(function: Function, parameter: Variable) -> bool:
    """Whether it is a string of an ecall. The runtime measures those of ocalls."""
    is_string = parameter.copy is not None and parameter.copy.content is not Content.BYTES
    return is_string and function.side is Side.TRUSTED


def _result(function: Function, definitions: Definitions) -> Field:
    ctype, leaves_enclave = function.result, function.side is Side.TRUSTED
    return Field(
        Role.RESULT,
        "",
        ctype,
        may_be_const=_may_be_const(ctype, function, definitions),
        clears_padding=leaves_enclave and _may_be_long_double(ctype, definitions),
    )


def _argument(function: Function, parameter: Variable, definitions: Definitions) -> Field:
    role = Role.VALUE
    if parameter.is_pointer:
        role = Role.BUFFER if parameter.copy else Role.ADDRESS
    if is_array(parameter):
        return Field(role, parameter.name, _UNTYPED_POINTER, is_array=True)
    ctype = parameter.type.qualified(False)
    leaves_enclave = role is Role.VALUE and function.side is Side.UNTRUSTED
    return Field(
        role,
        parameter.name,
        ctype,
        may_be_const=_may_be_const(ctype, function, definitions),
        clears_padding=leaves_enclave and _may_be_long_double(ctype, definitions),
    )


def _may_be_long_double(ctype: CType, definitions: Definitions) -> bool:
    is_from_header = ctype.kind is Kind.FOREIGN and definitions.of(ctype) is None
    return not ctype.pointers and (ctype.base == "long double" or is_from_header)


def _may_be_const(ctype: CType, function: Function, definitions: Definitions) -> bool:
    if ctype.pointers or ctype.kind in (Kind.INTEGER, Kind.FLOATING, Kind.ENUM):
        return False
    # An unmarked function assigns a header's type, as Intel's bridges do.
    return function.marked or definitions.has_const_member(ctype)
