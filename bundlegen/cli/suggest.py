"""bundlegen suggest."""

import argparse
import json
import os
import sys
from dataclasses import replace

from bundlegen.cli.common import add_edl_options, edl_options
from bundlegen.diagnostics import Problem
from bundlegen.diagnostics.wording import counted, printable
from bundlegen.edit.changes import write_changes
from bundlegen.edit.diff import shown_path
from bundlegen.edit.rebuild import outdate_generated
from bundlegen.suggest.api import Command, analyse, commands_from_database, commands_from_flags
from bundlegen.suggest.report.data import as_json
from bundlegen.suggest.report.sarif import as_sarif
from bundlegen.suggest.report.text import as_text
from bundlegen.suggest.results import Analysis, SuggestError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bundlegen suggest",
        usage="%(prog)s --edl FILE [OPTION...] (-p BUILD_DIR [SOURCE...] | SOURCE... [-- FLAGS])",
        description="Find enclave calls in C and C++ source that could cross together.",
        allow_abbrev=False,
    )
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="of the host and the enclave")
    parser.add_argument("--edl", required=True, metavar="FILE", help="the enclave's interface")
    parser.add_argument(
        "-p",
        action="append",
        dest="build",
        metavar="BUILD_DIR",
        help="has compile_commands.json; may be given several times",
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--fix", action="store_true", help="apply the safe hints")
    action.add_argument("--diff", action="store_true", help="print what --fix would change")
    parser.add_argument("--trace", metavar="RUN.db", help="fix only what ran often in this run")
    parser.add_argument("--use-prefix", action="store_true", help="the stubs have the file's name")
    parser.add_argument("-j", "--jobs", type=_positive, metavar="N", help="files to read at once")
    parser.add_argument("--format", choices=("text", "json", "sarif"), default="text")
    add_edl_options(parser)
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def main(argv: list[str]) -> int:
    split = argv.index("--") if "--" in argv else len(argv)
    parser = _parser()
    args = parser.parse_intermixed_args(argv[:split])
    if not (args.sources or args.build):
        parser.error("name the sources, or a build folder with -p")
    if args.diff and args.format != "text":
        parser.error("--diff prints a diff, and takes no --format")
    try:
        analysis = analyse(
            args.edl,
            _commands(args, argv[split + 1 :]),
            edl_options(args),
            jobs=args.jobs,
            progress=_say,
            on_read=_show_count,
            trace=args.trace,
            use_prefix=args.use_prefix,
            compile_fixes=args.fix or args.diff,
        )
        if args.fix and analysis.changes:
            write_changes(analysis.changes)
            outdate_generated(args.edl)
    except (SuggestError, Problem) as failure:
        message = failure.diagnostic.message if isinstance(failure, Problem) else str(failure)
        _say(f"error: {message}")
        return 1
    _report(analysis, args)
    return 1 if analysis.failures else 0


def _commands(args: argparse.Namespace, flags: list[str]) -> list[Command]:
    flags = [*flags, *(f"-I{os.path.abspath(folder)}" for folder in args.include_dirs)]
    given = commands_from_flags(args.sources, flags)
    if not args.build:
        return given
    more = commands_from_flags(["."], flags)[0].flags
    listed = [replace(c, flags=c.flags + more) for c in commands_from_database(*args.build)]
    if not given:
        return listed
    return [c for named in given for c in [c for c in listed if c.file == named.file] or [named]]


def _show_count(done: int, total: int) -> None:
    if sys.stderr.isatty():
        text = f"read {done} of {counted(total, 'file')}" if done < total else ""
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def _say(text: str) -> None:
    print(*map(printable, text.splitlines()), sep="\n", file=sys.stderr)


def _report(analysis: Analysis, args: argparse.Namespace) -> None:
    for failure in analysis.failures:
        _say(f"error: {shown_path(failure.file)} was not analysed\n{failure.message}")
    for note in analysis.notes:
        _say(f"note: {note}")
    if args.diff:
        sys.stdout.buffer.write(b"".join(change.diff for change in analysis.changes))
    elif args.format == "text":
        sys.stdout.write(as_text(analysis))
    else:
        as_data = as_json if args.format == "json" else as_sarif
        print(json.dumps(as_data(analysis), indent=2))
    sys.stdout.flush()
    hints = counted(len(analysis.hints), "hint")
    fixable = sum(hint.fixable for hint in analysis.hints)
    if args.fix:
        _say(f"{hints}; applied {fixable}, in {counted(len(analysis.changes), 'file')}")
    elif args.format == "text":
        _say(f"{hints}; --fix applies {fixable}")
