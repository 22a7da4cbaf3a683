"""The functions of an EDL file, and the JSON in which a trace keeps them.

That JSON has each parameter as EDL, with `@` before the name of every parameter, and a result as a
declaration of `@`. It says whether a function is marked or direct, but has no bodies and no types.
"""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from bundlegen.diagnostics import has_errors
from bundlegen.diagnostics.span import NOWHERE
from bundlegen.edl.bundles import with_siblings
from bundlegen.edl.names import names_in
from bundlegen.edl.printer import conventions, print_parameter
from bundlegen.model.functions import resolve_function
from bundlegen.model.imports import functions_of
from bundlegen.model.interface import Enumeration, Function, Interface, Record, Side
from bundlegen.model.marks import CONVENTIONS
from bundlegen.profile.schema import ECALL, OCALL
from bundlegen.syntax.parser import parse

SIDES = {ECALL: Side.TRUSTED, OCALL: Side.UNTRUSTED}

_MALFORMED = "a declaration is malformed"
# With no line end, `#` or quote, a trace cannot have the preprocessor read a file.
_PROTOTYPE = re.compile(r"[][\w ,=()*/%+\-<>&|^!~?:]*", re.ASCII)


@dataclass(frozen=True, slots=True)
class Declarations:
    name: str
    functions: tuple[Function, ...]
    taken: frozenset[str]  # the names at file scope, as far as they are known
    types: tuple[Record | Enumeration, ...] = ()  # a trace does not keep these

    def to_json(self) -> str:
        return json.dumps(list(map(_stored, self.functions)))

    @staticmethod
    def from_json(name: str, text: str) -> "Declarations":
        """Raises ValueError, TypeError or LookupError for what `to_json` did not write."""
        functions = tuple(map(_restored, json.loads(text)))
        return Declarations(str(name), functions, frozenset(f.name for f in functions))


def declarations_of(interface: Interface) -> Declarations:
    return Declarations(
        interface.name, interface.functions, frozenset(names_in(interface)), interface.types
    )


def side_of(function: Function) -> str:
    """As a trace spells it."""
    return ECALL if function.side is Side.TRUSTED else OCALL


def number_of(function: Function) -> int | None:
    """A bundle has none."""
    return function.id if function.id >= 0 else None


def _stored(function: Function) -> dict[str, Any]:
    names = {item.name: f"@{item.name}" for item in function.parameters}
    parameters = [
        {
            "name": item.name,
            "text": print_parameter(replace(with_siblings(item, names), name=names[item.name])),
            "is_user_check": item.is_user_check,
        }
        for item in function.parameters
    ]
    return {
        "name": function.name,
        "side": side_of(function),
        "number": number_of(function),
        "result": "" if function.result.is_void else function.result.declare("@"),
        "parameters": parameters,
        "allow": function.allow,
        "conventions": conventions(function),
        "is_public": function.public or function.id < 0,
        "is_marked": function.marked,
        "is_direct": function.direct,
        "is_intel_switchless": function.transition_using_threads,
        "propagates_errno": function.propagate_errno,
    }


def _restored(item: dict[str, Any]) -> Function:
    side, number = SIDES[item["side"]], item["number"]
    texts = [parameter["text"] for parameter in item["parameters"]]
    words = [item["name"], item["result"], *item["allow"], *item["conventions"], *texts]
    if any(type(word) is not str for word in words) or not isinstance(number, int | None):
        raise ValueError(_MALFORMED)
    head = (item["result"] or "void @").replace("@", "f")
    return replace(
        _parsed(f"{head}({', '.join(texts).replace('@', '')})"),
        name=item["name"],
        side=side,
        span=NOWHERE,
        id=-1 if number is None else number,
        public=bool(item["is_public"]) and side is Side.TRUSTED and number is not None,
        marked=bool(item["is_marked"]),
        direct=bool(item["is_direct"]),
        allow=tuple(item["allow"]),
        propagate_errno=bool(item["propagates_errno"]),
        transition_using_threads=bool(item["is_intel_switchless"]),
        convention=next((word for word in item["conventions"] if word in CONVENTIONS), None),
        dllimport="dllimport" in item["conventions"],
    )


def _parsed(prototype: str) -> Function:
    if _PROTOTYPE.fullmatch(prototype):
        file, diagnostics = parse(f"enclave {{ trusted {{ {prototype}; }}; }};", "trace.edl")
        for word, node in functions_of(file) if file else ():
            function = resolve_function(node, word, -1, "", {}, diagnostics)
            if not has_errors(diagnostics):
                return function
    raise ValueError(_MALFORMED)
