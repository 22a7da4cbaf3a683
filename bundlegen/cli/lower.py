"""`bundlegen lower`: the interface as one plain EDL file."""

import argparse
import os
import sys
from collections.abc import Iterator, Mapping

from bundlegen.backends.c.edger8r.lower import render_edl
from bundlegen.cli.common import add_edl_options, add_format_option, edl_options, report
from bundlegen.diagnostics import Code, Diagnostic, Problem, in_order, warning
from bundlegen.model.folding import fold_header_constants
from bundlegen.model.interface import Enumeration, Interface
from bundlegen.model.load import load
from bundlegen.model.types import Formula


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen lower", description="Print the interface as one plain EDL file."
    )
    parser.add_argument("file", metavar="FILE", help="an EDL file")
    add_edl_options(parser)
    add_format_option(parser)
    args = parser.parse_args(argv)

    options = edl_options(args)
    loaded = load(args.file, options)
    if loaded.interface is None:
        report(loaded.diagnostics, args.format)
        return 1
    try:
        _refuse_formulas(loaded.interface)
        values = fold_header_constants(loaded.interface, options)
    except Problem as problem:
        report([*loaded.diagnostics, problem.diagnostic], args.format)
        return 1
    report(in_order([*loaded.diagnostics, *_changed_values(loaded.interface, values)]))
    sys.stdout.flush()
    sys.stdout.buffer.write(os.fsencode(render_edl(loaded.interface, values)))
    return 0


def _refuse_formulas(interface: Interface) -> None:
    for function in (*interface.ecalls, *interface.ocalls):
        for parameter in function.parameters:
            copy = parameter.copy
            if copy and any(isinstance(extent, Formula) for extent in (copy.size, copy.count)):
                raise Problem(
                    Code.CANNOT_FOLD,
                    f"plain EDL cannot compute the size of `{parameter.name}`",
                    parameter.span,
                    help="pass the size as a parameter; for a product use `size=` with `count=`",
                )


def _changed_values(interface: Interface, values: Mapping[str, int]) -> Iterator[Diagnostic]:
    for definition in interface.types:
        for item in definition.enumerators if isinstance(definition, Enumeration) else ():
            value = item.value and values.get(item.value.text, item.value.value)
            if value and value < 0:
                yield warning(
                    Code.LOWERING_CHANGES_VALUE,
                    f"plain EDL has no negative numbers, so `{item.name}` is {value % 2**32} there",
                    item.span,
                    help="the bits are the same; `bundlegen generate` keeps the sign",
                )
