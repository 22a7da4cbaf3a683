"""`bundlegen optimize`: from a program to a faster one."""

import argparse
import json
import os
import sys
import time

from bundlegen.cli.common import add_format_option, names, seconds, unwind_on_signals
from bundlegen.diagnostics import Problem
from bundlegen.diagnostics.wording import printable
from bundlegen.optimize import OptimizeError
from bundlegen.optimize.render import as_json, as_text
from bundlegen.optimize.search import optimize
from bundlegen.optimize.trials import Workload
from bundlegen.profile import TraceError
from bundlegen.verify import NoVerdict

_DEFAULT_BUDGET = 1800


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bundlegen optimize",
        description="Try marks, caches and rewrites on a program, and keep those that win.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--edl", required=True, action="append", metavar="FILE", help="once for each enclave")
    add("--build", required=True, metavar="CMD", help="a shell command that builds the project")
    add("--run", required=True, metavar="CMD", help="a shell command that runs a typical workload")
    add("--check", metavar="CMD", help="judges each run by its exit status, as for `verify`")
    add("--write", action="store_true", help="keep the changes in the files")
    add(
        "--allow",
        action="extend",
        default=[],
        type=names,
        metavar="NAME[,NAME...]",
        help="ocalls that may be deferred or cached",
    )
    add(
        "--budget",
        type=seconds,
        default=_DEFAULT_BUDGET,
        metavar="SECONDS",
        help="try nothing further after this time (default: %(default)s)",
    )
    add_format_option(parser)
    return parser


def main(argv: list[str]) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    for flag in ("build", "run", "check"):
        if (command := getattr(args, flag)) is not None and not command.strip():
            parser.error(f"--{flag} needs a command")
    started = time.monotonic()

    def say(text: str) -> None:
        print(
            f"[{time.monotonic() - started:4.0f} s] {printable(text)}", file=sys.stderr, flush=True
        )

    unwind_on_signals()
    workload = Workload(args.run, args.check, args.budget)
    try:
        for path in (path for path in args.edl if not os.path.isfile(path)):
            raise OptimizeError(f"there is no file {path}")
        edl_files = list(dict.fromkeys(map(os.path.realpath, args.edl)))
        result = optimize(edl_files, args.build, workload, args.allow, args.write, say)
    except (OptimizeError, NoVerdict, Problem, TraceError, OSError) as failure:
        message = failure.diagnostic.message if isinstance(failure, Problem) else str(failure)
        if args.format == "json":
            print(json.dumps({"error": message}, indent=2))
        print("error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
        return 1
    if args.format == "json":
        print(json.dumps(as_json(result), indent=2))
    else:
        sys.stdout.buffer.write(result.diff + b"\n" * bool(result.diff))
        sys.stdout.flush()
        sys.stdout.write(as_text(result))
    return 0
