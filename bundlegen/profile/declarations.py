"""The functions of an EDL file, and the JSON in which a trace keeps them.

That JSON has each parameter as EDL, with `@` before the name of every parameter, and a result as a
declaration of `@`. It has no bodies and no types, and of the marks only what advice needs.
"""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bundlegen.diagnostics import has_errors
from bundlegen.diagnostics.span import NOWHERE
from bundlegen.edl.bundles import with_siblings
from bundlegen.edl.eligibility import why_not_memoized
from bundlegen.edl.names import names_in
from bundlegen.edl.printer import conventions, print_parameter
from bundlegen.model.definitions import Definitions
from bundlegen.model.functions import resolve_function
from bundlegen.model.imports import functions_of
from bundlegen.model.interface import Enumeration, Function, Interface, Invalidation, Record, Side
from bundlegen.model.marks import CONVENTIONS
from bundlegen.model.sdk_files import EVENT_OCALLS, is_sdk_file
from bundlegen.model.types import Kind
from bundlegen.profile.schema import ECALL, OCALL
from bundlegen.syntax.parser import parse

SIDES = {ECALL: Side.TRUSTED, OCALL: Side.UNTRUSTED}

_MALFORMED = "a declaration is malformed"
# With no line end, `#` or quote, a trace cannot have the preprocessor read a file.
_PROTOTYPE = re.compile(r"[][\w ,=()*/%+\-<>&|^!~?:]*", re.ASCII)
_IMPORT = re.compile(r'\bfrom\s*"([^"\n]+)"\s*import\b')


@dataclass(frozen=True, slots=True)
class Declarations:
    name: str
    functions: tuple[Function, ...]
    taken: frozenset[str]  # the names at file scope, as far as they are known
    imports: Mapping[str, str]  # for an imported function, the path that an import of it takes
    memoizable: frozenset[str]  # the ocalls that could get a cache
    storable: frozenset[str]  # the functions whose result a bundle can store through a pointer
    types: tuple[Record | Enumeration, ...] = ()  # a trace does not keep these

    def to_json(self) -> str:
        return json.dumps(
            {
                "functions": list(map(_stored, self.functions)),
                "taken": sorted(self.taken),
                "imports": self.imports,
                "memoizable": sorted(self.memoizable),
                "storable": sorted(self.storable),
            }
        )

    @staticmethod
    def from_json(name: str, text: str) -> "Declarations":
        """Raises ValueError, TypeError or LookupError for what `to_json` did not write."""
        content = json.loads(text)
        if isinstance(content, list):
            return _from_version_1(str(name), tuple(map(_restored, content)))
        return Declarations(
            str(name),
            tuple(map(_restored, content["functions"])),
            frozenset(map(str, content["taken"])),
            {key: str(path) for key, path in dict(content["imports"]).items()},
            frozenset(content["memoizable"]),
            frozenset(content["storable"]),
        )


def declarations_of(interface: Interface) -> Declarations:
    definitions, taken = Definitions(interface.types), frozenset(names_in(interface))
    memoizable = (
        f.name
        for f in interface.ocalls
        if not f.memoize and not why_not_memoized(f, definitions, taken)
    )
    storable = (
        f.name
        for f in interface.functions
        if f.result.pointers
        or not (definitions.is_deep(f.result) or definitions.has_const_member(f.result))
    )
    return Declarations(
        interface.name,
        interface.functions,
        taken,
        _imports(interface),
        frozenset(memoizable),
        frozenset(storable),
        interface.types,
    )


def usual_import(name: str) -> str | None:
    """The SDK's file that declares a function, where the name alone tells it."""
    if name in EVENT_OCALLS:
        return "sgx_tstdc.edl"
    return "sgx_tprotected_fs.edl" if name.startswith("u_sgxprotectedfs_") else None


def _from_version_1(name: str, functions: tuple[Function, ...]) -> Declarations:
    """It kept only the functions, so any struct or unknown type may have copied members."""
    storable = (
        f.name
        for f in functions
        if f.result.pointers
        or f.result.kind not in (Kind.STRUCT, Kind.UNION, Kind.FOREIGN)
        or f.result.base in ("sgx_status_t", "ssize_t", "off_t", "bool")
    )
    imports = {f.name: file for f in functions if (file := usual_import(f.name))}
    taken = frozenset(f.name for f in functions)
    return Declarations(name, functions, taken, imports, frozenset(), frozenset(storable))


def _imports(interface: Interface) -> dict[str, str]:
    """Those of the SDK's files, and of the files that the root file itself imports."""
    try:
        written = set(_IMPORT.findall(Path(interface.path).read_text(errors="replace")))
    except OSError:
        written = set()

    def import_of(file: str) -> str | None:
        name = os.path.basename(file)
        namesakes = [path for path in written if os.path.basename(path) == name]
        if len(namesakes) == 1 and sum(os.path.basename(s) == name for s in interface.sources) == 1:
            return str(namesakes[0])
        return name if is_sdk_file(file) else None

    files = {f.span.file for f in interface.functions} - {interface.path}
    paths = {file: import_of(file) for file in files}
    return {f.name: path for f in interface.functions if (path := paths.get(f.span.file))}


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
        "is_deferred": function.deferred,
        "spins": function.spins,
        "invalidates": [item.target for item in function.invalidates],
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
        deferred=bool(item.get("is_deferred")),
        spins=bool(item.get("spins")),
        invalidates=tuple(Invalidation(str(name), NOWHERE) for name in item.get("invalidates", ())),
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
