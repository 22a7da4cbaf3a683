"""Declarations of variables, members and types."""

from collections.abc import Iterable

from bundlegen.backends.c import names
from bundlegen.model.interface import Enumerator, Variable
from bundlegen.model.types import Constant
from bundlegen.plan.frames import Field


def bounds(dimensions: Iterable[Constant]) -> str:
    return "".join(f"[{bound.text}]" for bound in dimensions)


def declaration(variable: Variable) -> str:
    return variable.type.declare(variable.name + bounds(variable.dimensions))


def member_declaration(field: Field) -> str:
    return field.type.declare(names.member(field))


def enumerator(item: Enumerator) -> str:
    return f"{item.name} = {item.value.text}" if item.value else item.name
