"""Options and output that the commands share."""

import argparse
import math
import re
import signal
import sys
from collections.abc import Iterable

from bundlegen.diagnostics import Diagnostic
from bundlegen.model.options import Options
from bundlegen.model.sdk_files import sdk_folders


def add_edl_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--search-path",
        action="append",
        default=[],
        metavar="DIR[:DIR...]",
        help="where to look for EDL files; a later flag is searched before an earlier one",
    )
    parser.add_argument(
        "-D",
        action="append",
        default=[],
        dest="defines",
        type=_definition,
        metavar="NAME[=VALUE]",
        help="define a preprocessor macro",
    )
    parser.add_argument(
        "-I",
        action="append",
        default=[],
        dest="include_dirs",
        metavar="DIR",
        help="where to look for C headers",
    )


def add_configuration_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        metavar="FILE.xml",
        help="the enclave's configuration (default: the one beside the EDL file)",
    )


def add_format_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("text", "json"), default="text", help="how to report (default: text)"
    )


def edl_options(args: argparse.Namespace) -> Options:
    folders = (folder for flag in reversed(args.search_path) for folder in flag.split(":"))
    return Options(
        tuple(filter(None, folders)),
        tuple(args.defines),
        tuple(args.include_dirs),
        fallback_path=sdk_folders(),
    )


def report(diagnostics: Iterable[Diagnostic], format: str = "text") -> None:
    """Prints text to standard error, or one JSON object to standard output."""
    found = list(diagnostics)
    if format == "json":
        import json

        from bundlegen.diagnostics.render import as_json

        print(json.dumps({"diagnostics": [as_json(item) for item in found]}, indent=2))
    elif found:
        from bundlegen.diagnostics.render import render_text

        sys.stderr.write(render_text(found))


def seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("expected a number of seconds above 0")


def names(text: str) -> list[str]:
    if found := text.replace(",", " ").split():
        return found
    raise argparse.ArgumentTypeError("expected the name of a function")


def unwind_on_signals() -> None:
    """A program that we run has its own session, so only unwinding ends it."""
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))


def _definition(text: str) -> str:
    if not re.match(r"[A-Za-z_]\w*($|[=(])", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text!r} does not start with a macro's name")
    return text
