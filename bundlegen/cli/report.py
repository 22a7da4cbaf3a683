"""`bundlegen report`: analyse a recorded trace."""

import argparse
import io
import math
import os
import sys
from dataclasses import fields

from bundlegen.cli.trace import add_interface_options, load_interfaces
from bundlegen.diagnostics import Problem
from bundlegen.diagnostics.wording import printable
from bundlegen.edit.files import write_all
from bundlegen.profile import TraceError
from bundlegen.profile.analysis import analyse
from bundlegen.profile.render import data, dot, page, perfetto, text
from bundlegen.profile.settings import ReportSettings, Weights

_WEIGHTS = [field.name for field in fields(Weights)]


def main(argv: list[str]) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if args.format == "perfetto" and (args.html or args.dot or args.compare):
        parser.error(
            "--format perfetto writes only a timeline; leave out --html, --dot and --compare"
        )
    inputs = filter(None, (args.trace, args.compare, *args.edl))
    taken = {os.path.realpath(path) for path in inputs}
    for output in filter(None, (args.html, args.dot)):
        if os.path.realpath(output) in taken:
            parser.error(f"{output} is named twice, and would be overwritten")
        taken.add(os.path.realpath(output))

    interfaces = load_interfaces(args)
    if interfaces is None:
        return 1
    settings = ReportSettings(Weights(**dict(args.weight)), args.transition_ns, args.min_calls)
    try:
        if args.format == "perfetto":
            perfetto.write(args.trace, interfaces, sys.stdout)
            return 0
        if args.html:
            page.check_plotting()
        report = analyse(args.trace, interfaces, settings, args.compare)
        outputs = ((args.html, page.render), (args.dot, dot.render))
        write_all({path: render(report).encode() for path, render in outputs if path})
    except (TraceError, Problem) as failure:
        print(f"error: {printable(str(failure))}", file=sys.stderr)
        return 1
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    sys.stdout.write(data.render(report) if args.format == "json" else text.render(report))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bundlegen report",
        description="Show where a traced run spent its transitions, and what to mark.",
    )
    defaults = ReportSettings()
    parser.add_argument("trace", metavar="RUN.db", help="what `bundlegen trace` wrote")
    parser.add_argument(
        "--format",
        choices=("text", "json", "perfetto"),
        default="text",
        help="how to report; perfetto is a timeline of every call (default: text)",
    )
    parser.add_argument("--html", metavar="FILE", help="also write the report as one page")
    parser.add_argument("--dot", metavar="FILE", help="also write the call graph for Graphviz")
    parser.add_argument("--compare", metavar="OLD.db", help="show the changes since this run")
    parser.add_argument(
        "--transition-ns",
        type=_positive,
        metavar="N",
        help="what a transition costs, there and back (default: what the run shows)",
    )
    parser.add_argument(
        "--min-calls",
        type=_positive,
        default=defaults.min_calls,
        metavar="N",
        help="the fewest calls that make a pattern (default: %(default)s)",
    )
    parser.add_argument(
        "--weight",
        action="append",
        default=[],
        type=_weight,
        metavar="NAME=VALUE",
        help=f"set a weight of the equations: {', '.join(_WEIGHTS)}",
    )
    add_interface_options(parser)
    return parser


def _positive(argument: str) -> int:
    if not (argument.isdecimal() and 1 <= int(argument) <= 10**12):
        raise argparse.ArgumentTypeError(f"{argument!r} is not a whole number from 1 to 10^12")
    return int(argument)


def _weight(argument: str) -> tuple[str, float]:
    name, _, number = argument.partition("=")
    if name not in _WEIGHTS:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(_WEIGHTS)}")
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(f"{name} needs a number that is not negative")
    return name, value
