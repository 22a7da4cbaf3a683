"""`bundlegen generate`: what sgx_edger8r does, with the same flags."""

import argparse
import os
import re
import sys

from bundlegen.backends.c.edger8r.program import (
    NESTED_VARIABLE,
    find_edger8r,
    find_replaced_edger8r,
    unwrapped,
)
from bundlegen.backends.c.files import Request, generate
from bundlegen.backends.depfile import depfile
from bundlegen.cli.common import add_edl_options, add_format_option, edl_options, report
from bundlegen.cli.warnings import add_warning_options, diagnostics_with_lints
from bundlegen.diagnostics import (
    Code,
    Diagnostic,
    Problem,
    Span,
    error,
    has_errors,
    in_order,
    warning,
)
from bundlegen.edit.files import write_all
from bundlegen.model.compilable import check_compilable
from bundlegen.model.interface import Interface, Side
from bundlegen.model.lints import Policy
from bundlegen.model.load import Options, load
from bundlegen.plan.interface import Settings
from bundlegen.plan.names import check_names

_SWITCHES = {
    "--trusted": "write the enclave's files; with neither this nor the next, all four",
    "--untrusted": "write the host's files",
    "--header-only": "write only headers",
    "--use-prefix": "put the file's name before the names of the host's stubs",
}
_PUT_BACK = "put Intel's generator back, and use `bundlegen wrap-sdk`"
_INTELS_FLAGS = {*_SWITCHES, "--trusted-dir", "--untrusted-dir", "--search-path", "--help"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bundlegen generate",
        description="Write NAME_t.[ch] and NAME_u.[ch] for each EDL file.",
        allow_abbrev=False,
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="EDL files")
    for flag, meaning in _SWITCHES.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    parser.add_argument("--trusted-dir", default=".", metavar="DIR", help="for NAME_t.[ch]")
    parser.add_argument("--untrusted-dir", default=".", metavar="DIR", help="for NAME_u.[ch]")
    add_edl_options(parser)
    parser.add_argument("--depfile", metavar="FILE", help="write the files read, for make or Ninja")
    parser.add_argument("--edger8r", metavar="PATH", help="Intel's generator")
    parser.add_argument(
        "--bridges",
        choices=("edger8r", "builtin"),
        help="who writes the ordinary bridges (default: sgx_edger8r, where it is found)",
    )
    parser.add_argument("--no-graphs", action="store_true", help="leave graphs out")
    parser.add_argument("--rust", action="store_true", help="also write NAME_t.rs and NAME_u.rs")
    parser.add_argument(
        "--rust-types",
        type=_rust_path,
        metavar="MODULE",
        help="the Rust module with the types and constants of headers, such as crate::sys",
    )
    add_warning_options(parser)
    add_format_option(parser)
    return parser


def _rust_path(text: str) -> str:
    if not re.fullmatch(r"(::)?[A-Za-z_]\w*(::[A-Za-z_]\w*)*", text, re.ASCII):
        raise argparse.ArgumentTypeError("expected the path of a module, such as crate::sys")
    return text


def main(argv: list[str]) -> int:
    # sgx_edger8r takes its flags in any case.
    words = [word.lower() if word.lower() in _INTELS_FLAGS else word for word in argv]
    args = _parser().parse_intermixed_args(words)
    if os.environ.get(NESTED_VARIABLE) and not (args.edger8r or find_edger8r()):
        sys.exit(f"it is bundlegen, and not Intel's generator; {_PUT_BACK}")
    settings = Settings(args.use_prefix, not args.no_graphs)
    interfaces: list[Interface] = []
    diagnostics: list[Diagnostic] = []
    # It stands in for sgx_edger8r, which looks only where it is told to.
    options = edl_options(args)._replace(fallback_path=())
    for path in dict.fromkeys(args.files):
        loaded = load(path, options)
        more = []
        if loaded.partial:
            more = [*check_compilable(loaded.partial), *check_names(loaded.partial, *settings)]
        if loaded.interface:
            interfaces.append(loaded.interface)
            more += (
                [] if args.header_only else _check_has_entry(loaded.interface, loaded.files[0].span)
            )
        diagnostics += diagnostics_with_lints(args, loaded, more, quiet=True)
    diagnostics += Policy(args.warnings, quiet=True).apply(_check_not_replaced(args, options))
    if not has_errors(diagnostics):
        try:
            _write(interfaces, args, settings)
        except Problem as problem:
            diagnostics.append(problem.diagnostic)
    report(in_order(diagnostics), args.format)
    return 1 if has_errors(diagnostics) else 0


def _check_has_entry(interface: Interface, span: Span) -> list[Diagnostic]:
    if any(ecall.public for ecall in interface.ecalls):
        return []
    message = "the enclave has no public ecall, so nothing could enter it"
    advice = "put `public` before an ecall; a library file is imported, or given `--header-only`"
    return [error(Code.NO_PUBLIC_ECALL, message, span, help=advice)]


def _edger8r(args: argparse.Namespace) -> str | None:
    if args.bridges == "builtin":
        return None
    program = unwrapped(args.edger8r) if args.edger8r else find_edger8r()
    if not program and args.bridges == "edger8r":
        advice = "give its path with `--edger8r`, set SGX_SDK, or use `--bridges builtin`"
        raise Problem(Code.GENERATOR_FAILED, "sgx_edger8r was not found", None, help=advice)
    return program


def _check_not_replaced(args: argparse.Namespace, options: Options) -> list[Diagnostic]:
    """Our own bridges give another enclave than Intel's, so nobody must get them unawares."""
    if args.bridges or args.edger8r or find_edger8r():
        return []
    if not (place := find_replaced_edger8r(options.search_path)):
        return []
    message = f"{place} is bundlegen, so the ordinary bridges are bundlegen's and not Intel's"
    advice = f"{_PUT_BACK}; `--bridges builtin` says that this is meant"
    return [warning(Code.GENERATOR_REPLACED, message, None, help=advice)]


def _write(interfaces: list[Interface], args: argparse.Namespace, settings: Settings) -> None:
    sides = [side for side in Side if getattr(args, side.value)] or list(Side)
    request = Request(sides, args.header_only, settings, _edger8r(args), args.defines, args.rust)
    files: dict[str, bytes] = {}
    for interface in interfaces:
        generated = generate(interface, request)
        if args.rust:
            from bundlegen.backends.rust.files import generate_rust

            generated |= generate_rust(interface, sides, settings, args.rust_types)
        for (side, name), content in generated.items():
            path = os.path.normpath(os.path.join(getattr(args, f"{side.value}_dir"), name))
            if files.setdefault(path, content) != content:
                message = f"two EDL files would both write {path}"
                raise Problem(Code.CANNOT_WRITE, message, None, help="give each its own folder")
    if args.depfile:
        sources = [source for interface in interfaces for source in interface.sources]
        files[args.depfile] = depfile(list(files), sources)
    write_all(files)
