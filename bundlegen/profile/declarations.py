"""What the analysis needs of an EDL file, in a form that a trace can keep."""

import json
from dataclasses import asdict, dataclass

from bundlegen.model.interface import (
    Content,
    Direction,
    Function,
    Interface,
    Side,
    Special,
    Variable,
)
from bundlegen.model.types import Constant, Sibling
from bundlegen.profile.schema import ECALL, OCALL


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    text: str  # EDL, with `@` before the name of each parameter, so that a bundle can rename them
    is_user_check: bool


@dataclass(frozen=True, slots=True)
class Declaration:
    name: str
    side: str
    number: int | None  # a bundle has none
    result: str  # a declaration of `@`; empty for void
    parameters: list[Parameter]
    allow: list[str]
    conventions: list[str]
    is_public: bool
    is_marked: bool
    is_direct: bool
    is_intel_switchless: bool
    propagates_errno: bool


@dataclass(frozen=True, slots=True)
class Declarations:
    name: str
    functions: list[Declaration]

    def to_json(self) -> str:
        return json.dumps([asdict(function) for function in self.functions])

    @staticmethod
    def from_json(name: str, text: str) -> "Declarations":
        functions = [
            Declaration(**{**item, "parameters": [Parameter(**p) for p in item["parameters"]]})
            for item in json.loads(text)
        ]
        if not all(map(_is_well_typed, functions)):
            raise ValueError("a declaration is malformed")
        return Declarations(str(name), functions)


def _is_well_typed(function: Declaration) -> bool:
    texts = [function.name, function.side, function.result, *function.allow, *function.conventions]
    texts += [text for item in function.parameters for text in (item.name, item.text)]
    flags = [function.is_intel_switchless, function.propagates_errno]
    return all(type(text) is str for text in texts) and all(type(flag) is bool for flag in flags)


def declarations_of(interface: Interface) -> Declarations:
    return Declarations(interface.name, [_declaration(item) for item in interface.functions])


def _declaration(function: Function) -> Declaration:
    return Declaration(
        name=function.name,
        side=ECALL if function.side is Side.TRUSTED else OCALL,
        number=function.id if function.id >= 0 else None,
        result="" if function.result.is_void else function.result.declare("@"),
        parameters=[_parameter(parameter) for parameter in function.parameters],
        allow=list(function.allow),
        conventions=list(filter(None, [function.convention, function.dllimport * "dllimport"])),
        is_public=function.public or function.id < 0,
        is_marked=function.marked,
        is_direct=function.direct,
        is_intel_switchless=function.transition_using_threads,
        propagates_errno=function.propagate_errno,
    )


def _parameter(variable: Variable) -> Parameter:
    copy = variable.copy
    is_user_check = variable.is_pointer and (copy is None or copy.unchecked)
    words = ["user_check"] if is_user_check else []
    if copy:
        words += [word for word in ("in", "out") if Direction[word.upper()] in copy.direction]
        if copy.content is not Content.BYTES:
            words.append(copy.content.name.lower())
        extents = {"size": copy.size, "count": copy.count, "length": copy.length}
        words += [f"{word}={_operand(extent)}" for word, extent in extents.items() if extent]
    words += [word for word in ("isptr", "isary", "readonly") if getattr(variable, word)]
    bounds = "".join(f"[{bound.text}]" for bound in variable.dimensions)
    attributes = f"[{', '.join(words)}] " if words else ""
    text = attributes + variable.type.declare(f"@{variable.name}{bounds}")
    return Parameter(variable.name, text, is_user_check)


def _operand(operand: Constant | Sibling | Special) -> str:
    if isinstance(operand, Sibling):
        return f"@{operand.name}"
    return operand.text if isinstance(operand, Constant) else operand.value
