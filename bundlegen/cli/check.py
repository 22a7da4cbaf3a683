"""`bundlegen check`: errors and lints only."""

import argparse

from bundlegen.cli.common import add_edl_options, add_format_option, edl_options, report
from bundlegen.diagnostics import Diagnostic, has_errors, in_order
from bundlegen.model.compilable import check_compilable
from bundlegen.model.load import load
from bundlegen.model.options import Options


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen check", description="Report errors and lints, and write nothing."
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="EDL files")
    add_edl_options(parser)
    add_format_option(parser)
    args = parser.parse_intermixed_args(argv)

    options = edl_options(args)
    diagnostics = in_order(found for file in args.files for found in _check(file, options))
    report(diagnostics, args.format)
    return 1 if has_errors(diagnostics) else 0


def _check(path: str, options: Options) -> list[Diagnostic]:
    loaded = load(path, options)
    diagnostics = list(loaded.diagnostics)
    if loaded.partial:
        diagnostics += check_compilable(loaded.partial)
    return diagnostics
