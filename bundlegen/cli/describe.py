"""`bundlegen describe`: the resolved interface as JSON."""

import argparse
import json

from bundlegen.backends.description import describe
from bundlegen.cli.common import add_edl_options, add_format_option, edl_options, report
from bundlegen.model.load import load


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen describe", description="Print the resolved interface as JSON."
    )
    parser.add_argument("file", metavar="FILE", help="an EDL file")
    add_edl_options(parser)
    add_format_option(parser)
    args = parser.parse_args(argv)

    loaded = load(args.file, edl_options(args))
    if loaded.interface is None:
        report(loaded.diagnostics, args.format)
        return 1
    report(loaded.diagnostics)
    print(json.dumps(describe(loaded.interface), indent=2))
    return 0
