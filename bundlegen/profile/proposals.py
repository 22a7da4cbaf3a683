"""The EDL that advice proposes. Without the interface, `...` stands for what is unknown."""

import re
from collections.abc import Collection, Sequence

from bundlegen.profile.catalogue import Callee
from bundlegen.profile.declarations import Declaration
from bundlegen.profile.schema import ECALL

_WIDTH = 96


def redeclared(
    callee: Callee,
    *,
    mark: bool = False,
    private: bool = False,
    allow: Sequence[str] | None = None,
) -> str:
    """The function's declaration, with the given changes."""
    declared = callee.declaration
    attributes = (["bundle"] if mark else []) + (declared.conventions if declared else [])
    if allow is None:
        allow = declared.allow if declared else []
    words = [
        f"[{', '.join(attributes)}]" if attributes else "",
        "public" if callee.side == ECALL and not private else "",
        _prototype(declared) if declared else f"... {callee.function}(...)",
        f"allow({', '.join(allow)})" if allow else "",
    ]
    if declared:
        words.append("propagate_errno" * declared.propagates_errno)
        words.append("transition_using_threads" * (declared.is_intel_switchless and not mark))
    return " ".join(filter(None, words)) + ";"


def _prototype(declared: Declaration) -> str:
    parameters = ", ".join(parameter.text for parameter in declared.parameters) or "void"
    head = (declared.result or "void @").replace("@", declared.name)
    return f"{head}({parameters.replace('@', '')})"


def bundle(callees: Sequence[Callee], taken: Collection[str]) -> tuple[str, str]:
    """The name and text of a bundle that makes the calls in order. It returns the last one's
    result, and hands the others' back through pointers."""
    name = _fresh("_".join(callee.function for callee in callees), taken)
    declarations = [callee.declaration for callee in callees if callee.declaration]
    if len(declarations) < len(callees):
        calls = "".join(f"    {callee.function}(...);\n" for callee in callees)
        return name, f"bundle ... {name}(...) {{\n{calls}}};"

    used = {*taken, name}
    parameters, body = [], []
    for declared in declarations:
        names = {}
        for parameter in declared.parameters:
            names[parameter.name] = _fresh(f"{declared.name}_{parameter.name}", used)
            used.add(names[parameter.name])
        parameters += [_renamed(parameter.text, names) for parameter in declared.parameters]
        call = f"{declared.name}({', '.join(names.values())});"
        if declared.result and declared is declarations[-1]:
            call = f"return {call}"
        elif declared.result:
            result = _fresh(f"{declared.name}_result", used)
            used.add(result)
            parameters.append(f"[out] {_assignable(declared.result).replace('@', '*' + result)}")
            call = f"*{result} = {call}"
        body.append(f"    {call}\n")
    head = "bundle " + (declarations[-1].result or "void @").replace("@", name) + "("
    is_long = len(head + ", ".join(parameters)) > _WIDTH
    listing = "\n        " + ",\n        ".join(parameters) if is_long else ", ".join(parameters)
    return name, f"{head}{listing or 'void'}) {{\n{''.join(body)}}};"


def _assignable(result: str) -> str:
    return result.replace("*const @", "*@") if "*" in result else result.removeprefix("const ")


def _renamed(text: str, names: dict[str, str]) -> str:
    text = text.replace(", length=return", "")  # the bundle's result may be another call's
    return re.sub(r"@(\w+)", lambda match: names.get(match[1], match[1]), text)


def _fresh(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
