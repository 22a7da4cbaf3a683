"""The host's types and numbers, as a bundle writes them."""

import re
from dataclasses import replace

from bundlegen.model import body
from bundlegen.model.types import CType, Kind
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.headers import Headers

_STANDARD = re.compile(r"size_t|u?int(8|16|32|64)_t")


def edl_type(ctype: ir.Type, headers: Headers) -> CType:
    """A pointer is opaque, and a boolean or an enumeration is its integer."""
    if ctype.kind is ir.Kind.POINTER:
        return CType("void", Kind.VOID, (bool(ctype.element and ctype.element.is_const), False))
    if record := headers.record(ctype):
        return CType(record.name, Kind.STRUCT if " " in record.name else Kind.FOREIGN)
    if ctype.kind is ir.Kind.BOOLEAN:
        return CType("uint8_t", Kind.INTEGER)
    name = ctype.spelling if _STANDARD.fullmatch(ctype.spelling) else ctype.name
    if ctype.kind is ir.Kind.INTEGER and name.endswith("_t") and name == ctype.name:
        name = f"{'' if ctype.is_signed else 'u'}int{8 * ctype.size}_t"  # wchar_t and the like
    return CType(name, Kind.FLOATING if ctype.kind is ir.Kind.FLOATING else Kind.INTEGER)


def integer_type(ctype: ir.Type) -> CType:
    """One of the same size and sign that needs no header of the user's."""
    if ctype.name == "int" or ctype.kind is ir.Kind.BOOLEAN:
        return CType("int", Kind.INTEGER)
    return CType(f"{'' if ctype.is_signed else 'u'}int{8 * ctype.size}_t", Kind.INTEGER)


def as_argument(pointer: ir.Expression, wanted: CType) -> ir.Expression:
    """With a cast, if the bundle has another type for what it points to."""
    element = pointer.type.element
    assert element
    is_same = wanted.base in (element.name, element.spelling) and not element.is_enum
    if element.kind is ir.Kind.RECORD or (is_same and wanted.pointers == 1):
        return pointer
    name = wanted.declare()
    plain = replace(element, spelling=element.name, is_enum=False)
    return ir.Cast(replace(pointer.type, name=name, spelling=name, element=plain), pointer)


def number(constant: ir.Constant) -> body.Expression:
    ctype, value = constant.type, constant.value
    if ctype.size < ir.INT.size or not ctype.is_integral:
        ctype = ir.INT
    if value == ctype.values.start and value < 0:
        return body.Operator("-", (number(ir.Constant(ctype, value + 1)), body.Text("1")))
    suffix = ("" if ctype.is_signed else "u") + ("l" if ctype.size > ir.INT.size else "")
    digits = body.Text(f"{abs(value)}{suffix}")
    return body.Operator("-", (digits,)) if value < 0 else digits
