"""The -W switches, for every command that can show lints."""

import argparse
from collections.abc import Iterable

from bundlegen.cli.common import edl_options
from bundlegen.diagnostics import Diagnostic
from bundlegen.model.lints import Policy, review
from bundlegen.model.load import Loaded


def add_warning_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-W",
        action="append",
        default=[],
        dest="warnings",
        type=_switch,
        metavar="SWITCH",
        help="-WNAME shows a warning and -Wno-NAME hides it; -Wdefault and -Wall show many; "
        "-Werror or -Werror=NAME makes warnings errors",
    )


def diagnostics_with_lints(
    args: argparse.Namespace, loaded: Loaded, more: Iterable[Diagnostic] = (), quiet: bool = False
) -> tuple[Diagnostic, ...]:
    """All that there is to report: `loaded.diagnostics`, `more` and the lints, after -W.

    With `quiet`, lints appear only if a switch asks for them. -Werror turns warnings into errors,
    so test the result with `has_errors`.
    """
    return review(loaded, edl_options(args), Policy(args.warnings, quiet), more)


def _switch(text: str) -> str:
    try:
        Policy([text])
    except ValueError as mistake:
        raise argparse.ArgumentTypeError(str(mistake)) from None
    return text
