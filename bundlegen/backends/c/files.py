"""The text of NAME_t.[ch] and NAME_u.[ch]."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from bundlegen import __version__
from bundlegen.backends.c.amalgamator import public_headers, runtime_for, runtime_tag
from bundlegen.backends.c.edger8r.lower import has_plain_types, is_plain, render_edl
from bundlegen.backends.c.edger8r.program import run_edger8r
from bundlegen.diagnostics import Code, Problem
from bundlegen.model.interface import Function, Interface, Side
from bundlegen.model.types import CType, Kind
from bundlegen.plan.interface import Plan, Settings, make_plan
from bundlegen.plan.text import c_string

_LETTERS = {Side.TRUSTED: "t", Side.UNTRUSTED: "u"}
_RESUME = re.compile(r"^#line BUNDLEGEN_RESUME$", re.MULTILINE)


class Request(NamedTuple):
    sides: Collection[Side] = tuple(Side)
    header_only: bool = False
    settings: Settings = Settings()
    edger8r: str | None = None  # without it, our templates write the ordinary bridges


def generate(interface: Interface, request: Request) -> dict[tuple[Side, str], bytes]:
    """Each file by its side and name."""
    _check_file_name(interface)
    names = [
        (side, f"{interface.name}_{_LETTERS[side]}.{extension}")
        for side in request.sides
        for extension in ("h" if request.header_only else "hc")
    ]
    is_legacy = all(not item.marked and is_plain(item) for item in interface.functions)
    if request.edger8r and is_legacy and has_plain_types(interface):
        written = _intels_files(interface, request)
        return {(side, name): written[name] for side, name in names}

    plan = make_plan(interface, request.settings, lambda f: not (request.edger8r and is_plain(f)))
    bridges = {}
    if request.edger8r and not request.header_only:
        bridges = _intels_files(_with_placeholders(plan), request)
    return {
        (side, name): _render(plan, side, name, bridges.get(name, b""), request).encode(
            errors="surrogateescape"
        )
        for side, name in names
    }


def _check_file_name(interface: Interface) -> None:
    if not re.fullmatch(r'[^"\\\x00-\x1f]+', interface.name) or "??" in interface.name:
        message = f"the name of {interface.path!r} cannot stand in an #include"
        raise Problem(Code.BAD_FILE_NAME, message, None, help="rename the file")
    if interface.name[0].isdigit():
        message = f"the name of {interface.path!r} starts with a digit, and C names are made of it"
        raise Problem(Code.BAD_FILE_NAME, message, None, help="rename the file")


def _intels_files(interface: Interface, request: Request) -> dict[str, bytes]:
    assert request.edger8r
    flags = [f"--{side.value}" for side in request.sides]
    flags += ["--header-only"] * request.header_only
    flags += ["--use-prefix"] * request.settings.use_prefix
    return run_edger8r(request.edger8r, interface.name, render_edl(interface), flags)


def _with_placeholders(plan: Plan) -> Interface:
    """Where we write the bridge, sgx_edger8r gets `void f(void)`: it only keeps f's place."""

    def lowered(function: Function) -> Function:
        if is_plain(function) and not function.marked:
            return function
        void = CType("void", Kind.VOID)
        return replace(function, result=void, parameters=(), propagate_errno=False)

    ecalls, ocalls = (tuple(map(lowered, side.table)) for side in (plan.ecalls, plan.ocalls))
    return replace(plan.interface, ecalls=ecalls, ocalls=ocalls, bundles=())


def _enclave_features(plan: Plan) -> list[str]:
    features = {
        "ecall_bridges": plan.ecalls.written,
        "ocall_bridges": [item for item in plan.ocalls.written if not item.source.marked],
        "deep_copy": [item for item in plan.types if item.buffers],
        "marked_ecalls": plan.ecalls.marked,
        "marked_ocalls": plan.ocalls.marked,
        "bundles": [item for item in plan.ecalls.marked if item.body],
        "caches": plan.memoized,
        "graphs": plan.has_graphs,
    }
    return [name for name, is_used in features.items() if is_used]


def _runtime(plan: Plan, side: Side, is_header: bool) -> str:
    if side is Side.TRUSTED and not is_header:
        return runtime_for(side, _enclave_features(plan)).text
    if not plan.has_marks:
        return ""
    if side is Side.TRUSTED:
        return public_headers(["include/bundlegen_enclave.h"])
    if not is_header:
        return runtime_for(side, ["marks"]).text
    graphs = ["include/bundlegen_graph.h"] if plan.has_graphs else []
    return public_headers(["include/bundlegen_host.h", *graphs])


def _render(plan: Plan, side: Side, name: str, bridges: bytes, request: Request) -> str:
    from bundlegen.backends.c.render import render

    is_header = name.endswith(".h")
    text = render(
        f"{side.value}.{name[-1]}.j2",
        plan=plan,
        version=__version__,
        generator="Intel's sgx_edger8r" if request.edger8r else "bundlegen's own templates",
        tag=runtime_tag(),
        runtime=_runtime(plan, side, is_header),
        header=f"{name[:-1]}h",
        intels=bridges.decode(errors="surrogateescape"),
    )
    return text if is_header or not plan.interface.bundles else _resume_lines(text, name)


def _resume_lines(text: str, name: str) -> str:
    first, *rest = _RESUME.split(text)
    pieces, line = [first], first.count("\n") + 2
    for piece in rest:
        pieces += [f"#line {line} {c_string(os.fsencode(name))}", piece]
        line += piece.count("\n")
    return "".join(pieces)
