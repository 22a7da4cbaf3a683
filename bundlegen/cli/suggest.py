"""bundlegen suggest."""

import argparse
import json
import os
import sys

from bundlegen.cli.common import add_edl_options, edl_options
from bundlegen.diagnostics import Problem
from bundlegen.emit.output import write_all
from bundlegen.suggest import render
from bundlegen.suggest.api import Command, analyse, commands_from_database, commands_from_flags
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
    parser.add_argument("-p", dest="build", metavar="BUILD_DIR", help="has compile_commands.json")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--fix", action="store_true", help="apply the safe hints")
    action.add_argument("--diff", action="store_true", help="print what --fix would change")
    parser.add_argument("--trace", metavar="RUN.db", help="rank by the calls of a traced run")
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
            progress=_show_progress,
            counts=_counts(args.trace) if args.trace else None,
            use_prefix=args.use_prefix,
            compile_fixes=args.fix or args.diff,
        )
        if args.fix:
            _write(analysis)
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
    listed = {command.file: command for command in commands_from_database(args.build)}
    more = commands_from_flags(["."], flags)[0].flags
    chosen = [listed.get(command.file, command) for command in given] or listed.values()
    return [Command(c.file, c.directory, c.flags + more) for c in chosen]


def _counts(path: str) -> dict[str, int]:
    from bundlegen.profile import TraceError
    from bundlegen.profile.summary import call_statistics

    try:
        return {name: found.count for name, found in call_statistics(path, None).items()}
    except TraceError as failure:
        raise SuggestError(str(failure)) from None


def _write(analysis: Analysis) -> None:
    for path in analysis.contents:
        if not os.access(path, os.W_OK):
            raise SuggestError(f"{render.shown(path)} is read-only, so nothing was changed")
    write_all(analysis.contents)


def _show_progress(text: str) -> None:
    if not text.startswith("["):
        _say(text)
    elif sys.stderr.isatty():
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def _say(text: str) -> None:
    print("\r\x1b[K" * sys.stderr.isatty() + render.printable(text), file=sys.stderr)


def _report(analysis: Analysis, args: argparse.Namespace) -> None:
    for failure in analysis.failures:
        _say(f"error: {render.shown(failure.file)} was not analysed\n{failure.message}")
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    if args.diff:
        sys.stdout.buffer.write(render.as_diff(analysis.contents))
    elif args.format == "text":
        sys.stdout.write(render.as_text(analysis))
    else:
        as_data = render.as_json if args.format == "json" else render.as_sarif
        print(json.dumps(as_data(analysis), indent=2))
    sys.stdout.flush()
    hints = render.plural(len(analysis.hints), "hint")
    fixable = sum(hint.fixable for hint in analysis.hints)
    if args.fix:
        _say(f"{hints}; applied {fixable}, in {render.plural(len(analysis.contents), 'file')}")
    elif args.format == "text":
        _say(f"{hints}; --fix applies {fixable}")
