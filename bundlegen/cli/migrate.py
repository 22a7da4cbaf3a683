"""`bundlegen migrate`: mark the functions of a legacy EDL file."""

import argparse
import json
import sys
from collections import Counter

from bundlegen.cli.common import (
    add_configuration_option,
    add_edl_options,
    add_format_option,
    edl_options,
    names,
    report,
)
from bundlegen.diagnostics import Problem
from bundlegen.edit.changes import write_changes
from bundlegen.edit.rebuild import outdate_generated
from bundlegen.edl.eligibility import Facts
from bundlegen.migrate.choices import Action, Evidence, check_patterns
from bundlegen.migrate.evidence import with_sources, with_trace
from bundlegen.migrate.mending import explained
from bundlegen.migrate.migration import Migration, migrate
from bundlegen.model.configuration import find_configuration
from bundlegen.model.load import load


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bundlegen migrate",
        description="Mark the functions of a legacy EDL file. "
        "Prints a diff, and on standard error the reason for each choice.",
    )
    parser.add_argument("file", metavar="FILE", help="an EDL file")
    parser.add_argument("--write", action="store_true", help="apply the diff")
    meanings = {
        "--only": "mark only these; a name may be a shell pattern",
        "--exclude": "leave these alone; a name may be a shell pattern",
        "--defer": "also defer these ocalls, whose effects can wait",
        "--memoize": "also cache these ocalls, whose answers do not change",
    }
    for flag, meaning in meanings.items():
        parser.add_argument(
            flag,
            action="extend",
            default=[],
            type=names,
            metavar="NAME[,NAME...]",
            help=meaning,
        )
    parser.add_argument("--trace", metavar="RUN.db", help="mark just what this run shows to pay")
    parser.add_argument(
        "-p",
        action="append",
        dest="build_dir",
        metavar="BUILD_DIR",
        help="read the sources in this folder's compile_commands.json too; may be repeated",
    )
    add_configuration_option(parser)
    add_edl_options(parser)
    add_format_option(parser)
    return parser


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    options = edl_options(args)
    loaded = load(args.file, options)
    if loaded.interface is None:
        report(map(explained, loaded.diagnostics), args.format)
        return 1
    try:
        check_patterns(loaded.interface, (*args.only, *args.exclude))
        facts = Facts(loaded.interface.functions, find_configuration(args.file, args.config))
        evidence = Evidence(
            facts,
            tuple(args.only),
            tuple(args.exclude),
            defer=tuple(args.defer),
            memoize=tuple(args.memoize),
        )
        if args.trace is not None:
            evidence = with_trace(evidence, args.trace, loaded.interface)
        if args.build_dir is not None:
            evidence = with_sources(evidence, args.build_dir, loaded.interface, options, _progress)
        migration = migrate(loaded, options, evidence)
        if args.write and migration.changes:
            write_changes(migration.changes)
            outdate_generated(args.file)
    except Problem as problem:
        report([problem.diagnostic], args.format)
        return 1
    (_print_json if args.format == "json" else _print_text)(migration, args.write)
    return 0


def _progress(text: str) -> None:
    print(text, file=sys.stderr)


def _print_text(migration: Migration, written: bool) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(b"".join(change.diff for change in migration.changes))
    sys.stdout.flush()
    lines = [f"{c.action.value:<6} {c.function.name}: {c.reason}" for c in migration.choices]
    lines += (f"note: {note}" for note in migration.notes)
    counts = Counter(choice.action for choice in migration.choices)
    outcome = "Run again with --write to apply this."
    if not migration.changes:
        outcome = "Nothing to change."
    elif written:
        outcome = f"Wrote {', '.join(change.path for change in migration.changes)}."
    rare = (action for action in (Action.DEFER, Action.MEMOIZE, Action.SPIN) if counts[action])
    marked = (
        f"{counts[action]} {action.value}" for action in (Action.BUNDLE, Action.DIRECT, *rare)
    )
    lines.append(f"{', '.join(marked)}, {counts[Action.LEAVE]} left alone. {outcome}")
    print("\n".join(lines), file=sys.stderr)


def _print_json(migration: Migration, written: bool) -> None:
    functions = [
        {"name": function.name, "action": action.value, "reason": reason, **function.span._asdict()}
        for function, action, reason in migration.choices
    ]
    result = {
        "functions": functions,
        "notes": migration.notes,
        "files": [change.path for change in migration.changes],
        "diff": b"".join(change.diff for change in migration.changes).decode(errors="replace"),
        "written": written and bool(migration.changes),
        "diagnostics": [],
    }
    print(json.dumps(result, indent=2))
