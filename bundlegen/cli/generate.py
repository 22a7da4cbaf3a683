"""`bundlegen generate`: what sgx_edger8r does, with the same flags."""

import argparse
import os

from bundlegen.backends.c.edger8r.program import find_edger8r
from bundlegen.backends.c.files import Request, generate
from bundlegen.backends.depfile import depfile
from bundlegen.cli.common import add_edl_options, add_format_option, edl_options, report
from bundlegen.cli.warnings import add_warning_options, diagnostics_with_lints
from bundlegen.diagnostics import Code, Diagnostic, Problem, Span, error, has_errors, in_order
from bundlegen.edit.files import write_all
from bundlegen.model.compilable import check_compilable
from bundlegen.model.interface import Interface, Side
from bundlegen.model.load import load
from bundlegen.plan.interface import Settings
from bundlegen.plan.names import check_names

_SWITCHES = {
    "--trusted": "write the enclave's files; with neither this nor the next, all four",
    "--untrusted": "write the host's files",
    "--header-only": "write only headers",
    "--use-prefix": "put the file's name before the names of the host's stubs",
}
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
    add_warning_options(parser)
    add_format_option(parser)
    return parser


def main(argv: list[str]) -> int:
    # sgx_edger8r takes its flags in any case.
    words = [word.lower() if word.lower() in _INTELS_FLAGS else word for word in argv]
    args = _parser().parse_intermixed_args(words)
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
    program = None if args.bridges == "builtin" else args.edger8r or find_edger8r()
    if args.bridges == "edger8r" and not program:
        advice = "give its path with `--edger8r`, set SGX_SDK, or use `--bridges builtin`"
        raise Problem(Code.GENERATOR_FAILED, "sgx_edger8r was not found", None, help=advice)
    return program


def _write(interfaces: list[Interface], args: argparse.Namespace, settings: Settings) -> None:
    sides = [side for side in Side if getattr(args, side.value)] or list(Side)
    request = Request(sides, args.header_only, settings, _edger8r(args), args.defines)
    files: dict[str, bytes] = {}
    for interface in interfaces:
        for (side, name), content in generate(interface, request).items():
            path = os.path.normpath(os.path.join(getattr(args, f"{side.value}_dir"), name))
            if files.setdefault(path, content) != content:
                message = f"two EDL files would both write {path}"
                raise Problem(Code.CANNOT_WRITE, message, None, help="give each its own folder")
    if args.depfile:
        sources = [source for interface in interfaces for source in interface.sources]
        files[args.depfile] = depfile(list(files), sources)
    write_all(files)
