"""`bundlegen trace`: record the enclave calls of a program."""

import argparse
import json
import shlex
import sys

from bundlegen.cli.common import add_edl_options, edl_options, report
from bundlegen.model.load import load
from bundlegen.profile import TraceError, working_set
from bundlegen.profile.declarations import Declarations, declarations_of
from bundlegen.profile.record import DEFAULT_MAX_EVENTS, MOST_EVENTS, check_output, record
from bundlegen.profile.working_set_output import as_data, as_text


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen trace",
        usage="%(prog)s (-o RUN.db | --working-set) [OPTION...] -- PROGRAM [ARGUMENT...]",
        description="Run a program as it is, and record its ecalls and ocalls.",
        epilog="The exit status is the program's, or 128 plus the signal that ended it.",
    )
    parser.add_argument(
        "-o", "--output", metavar="RUN.db", help="the trace; with --working-set, a JSON file"
    )
    parser.add_argument("-f", "--force", action="store_true", help="replace an existing file")
    parser.add_argument(
        "--max-events",
        type=_event_limit,
        default=DEFAULT_MAX_EVENTS,
        metavar="N",
        help="count events past this number as lost (default: %(default)s)",
    )
    add_interface_options(parser)
    pages = parser.add_argument_group("the working set")
    pages.add_argument(
        "--working-set",
        action="store_true",
        help="record no calls, but count the pages that each simulated enclave touches",
    )
    pages.add_argument(
        "--from",
        dest="first",
        metavar="FUNCTION",
        help="start at this ecall's or ocall's first call",
    )
    pages.add_argument(
        "--to", dest="last", metavar="FUNCTION", help="stop when this ecall or ocall next returns"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    args = parser.parse_args(argv)
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not command:
        parser.error("name the program to run, after --")
    if args.working_set:
        if args.edl or args.max_events != DEFAULT_MAX_EVENTS:
            parser.error("--working-set records no calls, so it takes no --edl or --max-events")
    elif args.first or args.last:
        parser.error("--from and --to need --working-set")
    elif args.output is None:
        parser.error("the following arguments are required: -o/--output")
    try:
        return _count_pages(command, args) if args.working_set else _record_calls(command, args)
    except TraceError as failure:
        print(f"error: {failure}", file=sys.stderr)
        return 1


def _record_calls(command: list[str], args: argparse.Namespace) -> int:
    interfaces = load_interfaces(args)
    if interfaces is None:
        return 1
    recording = record(command, args.output, interfaces, args.max_events, args.force)
    for warning in recording.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    next_step = shlex.join(["bundlegen", "report", args.output])
    print(f"recorded {recording.calls:,} calls; see them with: {next_step}", file=sys.stderr)
    return _as_shell_status(recording.exit_status)


def _count_pages(command: list[str], args: argparse.Namespace) -> int:
    if args.output is not None:
        check_output(args.output, args.force)
    status, enclaves, warnings = working_set.measure(command, args.first, args.last)
    results = [as_data(enclave) for enclave in enclaves]
    for result in results:
        print(as_text(result), file=sys.stderr)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if not enclaves:
        print("error: the program created no enclave, or is static or set-user-ID", file=sys.stderr)
    if args.output is not None:
        whole = {"exit_status": status, "enclaves": results, "warnings": warnings}
        try:
            with open(args.output, "w" if args.force else "x") as file:
                print(json.dumps(whole, indent=2), file=file)
        except OSError as failure:
            raise TraceError(f"cannot write {args.output}: {failure.strerror}") from None
    is_complete = enclaves and not any(enclave.error for enclave in enclaves)
    return _as_shell_status(status) or (0 if is_complete else 1)


def _as_shell_status(status: int) -> int:
    return status if status >= 0 else 128 - status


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
