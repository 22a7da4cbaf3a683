"""`bundlegen verify`: check that the marks keep a program's behaviour."""

import argparse
import json
import sys

from bundlegen.cli.common import add_format_option, seconds, unwind_on_signals
from bundlegen.diagnostics.wording import counted, printable
from bundlegen.verify import NoVerdict
from bundlegen.verify.marks import Setting
from bundlegen.verify.replay import replayable
from bundlegen.verify.report import as_json, as_text, summary
from bundlegen.verify.running import Command
from bundlegen.verify.verification import FIRST_TIMEOUT, LEAST_TIMEOUT, TIMEOUT_FACTOR, verify

_EXIT_STATUS = {"clean": 0, "fault": 1, "none": 2}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bundlegen verify",
        usage="%(prog)s [OPTION...] -- PROGRAM [ARGUMENT...]",
        description="Run a marked program with its marks idle, and then with workers forced and "
        "caches checked. Name each function whose mark changes the outcome.",
        epilog="exit status: 0 the outcome is unchanged, 1 a fault, 2 no verdict",
    )
    parser.add_argument(
        "--check",
        metavar="CMD",
        help="a shell command whose exit status judges each run, in place of its output; it finds "
        "that in the files $BUNDLEGEN_STDOUT and $BUNDLEGEN_STDERR",
    )
    parser.add_argument(
        "--timeout",
        type=seconds,
        metavar="SECONDS",
        help=f"the limit for each run (default: {FIRST_TIMEOUT:.0f} for the first, and then "
        f"{LEAST_TIMEOUT:.0f} plus {TIMEOUT_FACTOR} times what that took)",
    )
    add_format_option(parser)
    parser.add_argument(
        "--json", action="store_const", const="json", dest="format", help="short for --format json"
    )
    parser.add_argument("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def main(argv: list[str]) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    words = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not words:
        parser.error("name the program to run, after --")
    if args.check is not None and not args.check.strip():
        parser.error("--check needs a command")

    unwind_on_signals()
    check = Command(args.check) if args.check else None
    try:
        verdict = verify(Command(words, stdin=replayable()), check, args.timeout, _progress)
    except NoVerdict as failure:
        if args.format == "json":
            print(json.dumps({"verdict": "none", "faults": [], "error": str(failure)}, indent=2))
        else:
            print("error:", "\n".join(map(printable, str(failure).split("\n"))), file=sys.stderr)
        return _EXIT_STATUS["none"]
    if args.format == "json":
        print(json.dumps(as_json(verdict), indent=2))
    else:
        sys.stdout.write(as_text(verdict))
    return _EXIT_STATUS[summary(verdict)]


def _progress(number: int, setting: Setting) -> None:
    if not sys.stderr.isatty():
        return
    what = f"the marks of {counted(len({use.name for use in setting.uses}), 'function')}"
    if setting.is_delayed or not setting.uses:
        what = "marks idle"
    print(f"run {number}: {what}", file=sys.stderr)
