"""`bundlegen trace`: record the enclave calls of a program."""

import argparse
import shlex
import sys

from bundlegen.cli.common import add_edl_options, edl_options, report
from bundlegen.model.load import load
from bundlegen.profile import TraceError
from bundlegen.profile.declarations import Declarations, declarations_of
from bundlegen.profile.record import DEFAULT_MAX_EVENTS, MOST_EVENTS, record


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen trace",
        usage="%(prog)s -o RUN.db [OPTION...] -- PROGRAM [ARGUMENT...]",
        description="Run a program as it is, and record its ecalls and ocalls.",
        epilog="The exit status is the program's, or 128 plus the signal that ended it.",
    )
    parser.add_argument("-o", "--output", required=True, metavar="RUN.db", help="the trace")
    parser.add_argument("-f", "--force", action="store_true", help="replace an existing file")
    parser.add_argument(
        "--max-events",
        type=_event_limit,
        default=DEFAULT_MAX_EVENTS,
        metavar="N",
        help="count events past this number as lost (default: %(default)s)",
    )
    add_interface_options(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = parser.parse_args(argv)
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        parser.error("name the program to run, after --")

    interfaces = load_interfaces(args)
    if interfaces is None:
        return 1
    try:
        recording = record(command, args.output, interfaces, args.max_events, args.force)
    except TraceError as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 1
    for warning in recording.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    next_step = shlex.join(["bundlegen", "report", args.output])
    print(f"recorded {recording.calls:,} calls; see them with: {next_step}", file=sys.stderr)
    return recording.exit_status if recording.exit_status >= 0 else 128 - recording.exit_status


def add_interface_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--edl",
        action="append",
        default=[],
        metavar="FILE",
        help="an enclave's interface, for names and exact advice; once for each enclave",
    )
    add_edl_options(parser)


def load_interfaces(args: argparse.Namespace) -> list[Declarations] | None:
    """None once it has reported errors."""
    interfaces = []
    for path in dict.fromkeys(args.edl):
        loaded = load(path, edl_options(args))
        if loaded.interface is None:
            report(loaded.diagnostics)
            return None
        interfaces.append(declarations_of(loaded.interface))
    return interfaces


def _event_limit(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MOST_EVENTS):
        raise argparse.ArgumentTypeError(f"expected a number from 1 to {MOST_EVENTS}")
    return int(text)
