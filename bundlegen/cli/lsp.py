"""`bundlegen lsp`: the language server, on standard input and output."""

import argparse
import gc
import logging
import os
import sys
from importlib.util import find_spec

from bundlegen.cli.common import add_edl_options, edl_options
from bundlegen.cli.warnings import add_warning_options


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen lsp", description="Run the language server on standard input and output."
    )
    add_edl_options(parser)
    add_warning_options(parser)
    parser.add_argument(
        "-p", dest="build_dir", metavar="BUILD_DIR", help="has compile_commands.json, for hints"
    )
    parser.add_argument(
        "--edl", action="append", default=[], metavar="FILE", help="the interface, for hints"
    )
    parser.add_argument("--stdio", action="store_true", help="ignored; some editors pass it")
    args = parser.parse_args(argv)
    if find_spec("pygls") is None:
        print("error: the language server needs pygls: pip install 'pygls>=2'", file=sys.stderr)
        return 1

    from bundlegen.lsp.server import create_server
    from bundlegen.lsp.settings import ServerSettings

    options = edl_options(args)
    settings = ServerSettings(
        search_path=tuple(map(os.path.abspath, options.search_path)),
        defines=options.defines,
        include_dirs=tuple(map(os.path.abspath, options.include_dirs)),
        warnings=tuple(args.warnings),
        edl=tuple(map(os.path.abspath, args.edl)),
        build_directory=os.path.abspath(args.build_dir) if args.build_dir else "",
    )
    logging.getLogger("pygls").setLevel(logging.ERROR)  # it warns of every late cancellation
    server = create_server(settings)
    gc.freeze()  # the protocol's many classes need not be searched for cycles during an edit
    # pygls closes the stream that it is given, and our caller still flushes standard output.
    server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    return 0
