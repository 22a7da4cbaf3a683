"""`bundlegen check`: errors and lints only."""

import argparse

from bundlegen.cli.common import (
    add_configuration_option,
    add_edl_options,
    add_format_option,
    edl_options,
    report,
)
from bundlegen.cli.warnings import add_warning_options, diagnostics_with_lints
from bundlegen.diagnostics import Code, Diagnostic, Problem, has_errors, in_order
from bundlegen.edl.eligibility import Facts
from bundlegen.edl.fixes import with_mark_fixes
from bundlegen.edl.workers import check_workers
from bundlegen.model.compilable import check_compilable
from bundlegen.model.configuration import find_configuration
from bundlegen.model.interface import Interface
from bundlegen.model.load import load
from bundlegen.plan.names import check_names


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen check", description="Report errors and lints, and write nothing."
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="EDL files")
    parser.add_argument(
        "--trace",
        metavar="RUN.db",
        help="also check the marks against the enclave that this run used",
    )
    add_configuration_option(parser)
    add_edl_options(parser)
    add_warning_options(parser)
    add_format_option(parser)
    args = parser.parse_intermixed_args(argv)

    diagnostics = in_order(found for file in args.files for found in _check(file, args))
    report(diagnostics, args.format)
    return 1 if has_errors(diagnostics) else 0


def _check(path: str, args: argparse.Namespace) -> tuple[Diagnostic, ...]:
    loaded = load(path, edl_options(args))
    more: list[Diagnostic] = []
    facts = None
    if partial := loaded.partial:
        more += [*check_compilable(partial), *check_names(partial)]
        try:
            configuration = find_configuration(path, args.config)
            thread_state = None if args.trace is None else _thread_state(args.trace, partial)
            facts = Facts(partial.functions, configuration, thread_state=thread_state)
            more += check_workers(partial, configuration, thread_state)
        except Problem as problem:
            more.append(problem.diagnostic)
    return with_mark_fixes(diagnostics_with_lints(args, loaded, more), loaded, facts)


def _thread_state(trace: str, interface: Interface) -> str | None:
    from bundlegen.profile import TraceError
    from bundlegen.profile.summary import statistics_and_thread_state

    try:
        return statistics_and_thread_state(trace, interface)[1]
    except TraceError as failure:
        raise Problem(Code.CANNOT_READ, str(failure), None) from None
