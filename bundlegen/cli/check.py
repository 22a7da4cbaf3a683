"""`bundlegen check`: errors and lints only."""

import argparse

from bundlegen.cli.common import add_edl_options, add_format_option, edl_options, report
from bundlegen.cli.warnings import add_warning_options, diagnostics_with_lints
from bundlegen.diagnostics import Diagnostic, has_errors, in_order
from bundlegen.edl.fixes import with_mark_fixes
from bundlegen.model.compilable import check_compilable
from bundlegen.model.load import load
from bundlegen.plan.names import check_names


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen check", description="Report errors and lints, and write nothing."
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="EDL files")
    add_edl_options(parser)
    add_warning_options(parser)
    add_format_option(parser)
    args = parser.parse_intermixed_args(argv)

    diagnostics = in_order(found for file in args.files for found in _check(file, args))
    report(diagnostics, args.format)
    return 1 if has_errors(diagnostics) else 0


def _check(path: str, args: argparse.Namespace) -> tuple[Diagnostic, ...]:
    loaded = load(path, edl_options(args))
    partial = loaded.partial
    more = [*check_compilable(partial), *check_names(partial)] if partial else []
    return with_mark_fixes(diagnostics_with_lints(args, loaded, more), loaded)
