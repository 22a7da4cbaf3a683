"""The text of NAME_t.[ch] and NAME_u.[ch]."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from bundlegen.backends.c import names
from bundlegen.backends.c.amalgamator import Runtime, public_headers, runtime_for, runtime_tag
from bundlegen.backends.c.assertions import rust_assertions, size_assertions, uses_bool
from bundlegen.backends.c.banner import contents, header_banner, source_banner
from bundlegen.backends.c.bundles import RESUME_LINES, print_body
from bundlegen.backends.c.edger8r import splice
from bundlegen.backends.c.edger8r.lower import render_edl
from bundlegen.backends.c.edger8r.program import run_edger8r
from bundlegen.backends.c.text import c_string
from bundlegen.diagnostics import Code, Problem
from bundlegen.model.interface import Interface, Side
from bundlegen.plan.interface import Plan, Settings, make_plan


class Request(NamedTuple):
    sides: Collection[Side] = tuple(Side)
    header_only: bool = False
    settings: Settings = Settings()
    edger8r: str | None = None  # without it, our templates write the ordinary bridges
    defines: Sequence[str] = ()  # with which the EDL was read, for the banner
    has_rust: bool = False  # bindings are written too


def generate(interface: Interface, request: Request) -> dict[tuple[Side, str], bytes]:
    """Each file by its side and name."""
    _check_file_name(interface)
    # A header of the user's may define another `bool`.
    if interface.has_no_headers and uses_bool(interface):
        interface = replace(interface, includes=("stdbool.h",))
    if request.edger8r and splice.needs_no_splice(interface):
        whole = _intels_files(interface, request)
        for side in () if request.header_only else request.sides:
            checks = _assertions(interface, side, request)
            whole[side, names.file(interface, side, "c")] += checks.encode()
        return whole

    delegated = splice.delegated_functions(interface) if request.edger8r else ()
    plan = make_plan(interface, request.settings, delegated)
    intels = {}
    if request.edger8r and not request.header_only:
        intels = _intels_files(splice.with_placeholders(plan), request)
    files = {}
    for side in request.sides:
        files[side, names.file(interface, side, "h")] = _header(plan, side, request)
        if not request.header_only:
            key = side, names.file(interface, side, "c")
            files[key] = _source(plan, side, request, intels.get(key))
    return {key: text.encode(errors="surrogateescape") for key, text in files.items()}


def _check_file_name(interface: Interface) -> None:
    if not re.fullmatch(r'[^"\\\x00-\x1f]+', interface.name) or "??" in interface.name:
        message = f"the name of {interface.path!r} cannot stand in an #include"
        raise Problem(Code.BAD_FILE_NAME, message, None, help="rename the file")
    if interface.name[0].isdigit():
        message = f"the name of {interface.path!r} starts with a digit, and C names are made of it"
        raise Problem(Code.BAD_FILE_NAME, message, None, help="rename the file")


def _assertions(interface: Interface, side: Side, request: Request) -> str:
    sizes = size_assertions(interface) if side is Side.TRUSTED else ""
    return sizes + (rust_assertions(interface) if request.has_rust else "")


def _intels_files(interface: Interface, request: Request) -> dict[tuple[Side, str], bytes]:
    assert request.edger8r
    flags = [f"--{side.value}" for side in request.sides]
    if request.header_only:
        flags.append("--header-only")
    if request.settings.use_prefix:
        flags.append("--use-prefix")
    written = run_edger8r(request.edger8r, interface.name, render_edl(interface), flags)
    keys = (
        (side, names.file(interface, side, extension))
        for side in request.sides
        for extension in ("h" if request.header_only else "hc")
    )
    return {(side, name): written[name] for side, name in keys}


def _header(plan: Plan, side: Side, request: Request) -> str:
    return _render(
        f"{side.value}.h.j2",
        plan,
        side,
        banner=header_banner(plan, request.defines, bool(request.edger8r)),
        runtime=public_headers(_public_headers(plan, side)),
    )


def _public_headers(plan: Plan, side: Side) -> list[str]:
    if not plan.has_marks:
        return []
    if side is Side.TRUSTED:
        return ["include/bundlegen_enclave.h"]
    return ["include/bundlegen_host.h", *(["include/bundlegen_graph.h"] if plan.has_graphs else [])]


def _source(plan: Plan, side: Side, request: Request, intels: bytes | None) -> str:
    runtime = _runtime(plan, side)
    functions = {function.name: function for function in plan.interface.functions}
    bundles = (bundle for bundle in plan.interface.bundles if bundle.side is side)
    bridges = intels and splice.splice(plan, side, intels.decode(errors="surrogateescape"))
    text = _render(
        f"{side.value}.c.j2",
        plan,
        side,
        banner=source_banner(plan, request.defines, bool(request.edger8r), side),
        contents=contents(runtime.parts),
        runtime=runtime.text,
        bodies={bundle.name: print_body(bundle, functions) for bundle in bundles},
        intels_bridges=bridges or "",
        assertions=_assertions(plan.interface, side, request),
    )
    return _resume_lines(text, names.file(plan.interface, side, "c"))


def _runtime(plan: Plan, side: Side) -> Runtime:
    if side is Side.UNTRUSTED and not plan.has_marks:
        return Runtime("", [])
    return runtime_for(side, sorted(feature.value for feature in plan.features(side)))


def _render(template: str, plan: Plan, side: Side, **values: object) -> str:
    from bundlegen.backends.c.render import render  # Jinja is slow to import

    return render(template, plan=plan, side=side, tag=runtime_tag(), **values).rstrip("\n") + "\n"


def _resume_lines(text: str, name: str) -> str:
    """A bundle's body counts lines as its EDL file does. After it, the file's own count goes on."""
    lines = text.split("\n")
    for index, line in enumerate(lines):
        if line == RESUME_LINES:
            lines[index] = f"#line {index + 2} {c_string(os.fsencode(name))}"
    return "\n".join(lines)
