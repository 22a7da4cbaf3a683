"""Puts a bundle's call in the place of an outline's statements, or before them.

Unless every failure ends the program, the statements stay, and run if the bundle could not. It has
then had no effect, so each failure is still reported by the call that it belongs to.
"""

from bundlegen.diagnostics import Edit
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.frontend.units import Definition, Linkage
from bundlegen.suggest.outline.outlines import Outline
from bundlegen.suggest.outline.replacement import can_replace
from bundlegen.suggest.rewrite.edl_types import edl_type
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite
from bundlegen.suggest.rewrite.layout import indented, wrapped
from bundlegen.suggest.rewrite.outline_bundle import HAS_RETURNED, translate
from bundlegen.suggest.rewrite.placement import Placement
from bundlegen.suggest.rewrite.spelling import declared, type_name
from bundlegen.suggest.rewrite.unused import Helper, Range

_COMMENT = "/* One crossing for the code below, which runs only if the bundle cannot. */"


def outline(found: Outline, edl: EdlChanges) -> Rewrite:
    return _OutlineWriter(found, edl).rewrite()


class _OutlineWriter:
    def __init__(self, found: Outline, edl: EdlChanges) -> None:
        self._outline, self._edl = found, edl
        self._placement, self._source = Placement(found), found.function.source
        bundle, arguments = translate(found, edl.name_after(found))
        self._bundle = edl.named(bundle)
        self._declarations: list[str] = []
        self._result = None
        given = [found.calls[0].enclave_id]
        if not bundle.result.is_void:
            self._result = self._variable("result", self._result_type())
            given.append(values.address_of(self._result))
        self._has_returned = None
        for each in arguments:
            if each is HAS_RETURNED:
                self._has_returned = self._variable("has_returned", ir.INT)
                given.append(values.address_of(self._has_returned))
            else:
                given.append(each or values.address_of(self._variable("filled", ir.SIZE)))
        spelt = ", ".join(self._placement.stub.argument(each) for each in given if each)
        self._call = f"{found.function.side.program.stub_name(self._bundle)}({spelt})"

    def rewrite(self) -> Rewrite:
        found = self._outline
        marks = {function.name: self._edl.marks_for(function) for function in found.callees}
        if not can_replace(found):
            return Rewrite(marks, self._bundle, self._kept())
        tree = found.function.tree
        removed = Range(tree.file, tree.body.at.begin, tree.body.at.end)
        helpers = tuple(self._helper(each) for each in found.helpers if self._may_go(each))
        return Rewrite(marks, self._bundle, [self._replaced()], removed, helpers)

    def _result_type(self) -> ir.Type:
        """The bundle's, where the function's own is a pointer, a boolean or an enumeration."""
        ctype = self._outline.function.tree.result
        if ctype.kind in (ir.Kind.RECORD, ir.Kind.FLOATING):
            return ctype
        name = edl_type(ctype, self._outline.headers).declare()
        if ctype.kind is ir.Kind.POINTER:
            return ir.Type(ctype.kind, name, ctype.size, False, name)
        is_plain = ctype.kind is ir.Kind.INTEGER and not ctype.is_enum
        plain = "unsigned char" if ctype.kind is ir.Kind.BOOLEAN else ctype.name
        return ctype if is_plain else ir.Type(ir.Kind.INTEGER, plain, ctype.size, False, plain)

    def _variable(self, wanted: str, ctype: ir.Type) -> ir.Name:
        name = self._placement.variable(wanted, ctype, is_callers=True)
        spelling = self._placement.size_type if ctype is ir.SIZE else ctype.spelling
        self._declarations.append(f"{declared(spelling, name.variable.name)};")
        return name

    def _return(self) -> str:
        if not self._result:
            return "return;"
        ctype, name = self._outline.function.tree.result, self._result.variable.name
        if self._result.type is ctype or ctype.kind is ir.Kind.BOOLEAN:
            return f"return {name};"
        if ctype.spelling.endswith("&"):
            return f"return *({ctype.spelling[:-1]}*){name};"
        return f"return ({type_name(ctype, self._placement.caller.is_cxx)}){name};"

    def _kept(self) -> list[Edit]:
        found, placement = self._outline, self._placement
        has_run, edits = placement.attempt(self._call, found.guards, self._edl, self._bundle.name)
        before = [_COMMENT, *self._declarations]
        if not found.ends_function:
            closing = ["}"]
            if flag := self._has_returned:
                closing = [
                    f"}} else if ({flag.variable.name}) {{",
                    *indented([self._return()]),
                    "}",
                ]
            return [*placement.unless(has_run, before, found.originals, closing), *edits]
        lines = [*before, f"if ({has_run})", *indented([self._return()])]
        return [*placement.before_statement(lines), *placement.after_statement(), *edits]

    def _replaced(self) -> Edit:
        found, source = self._outline, self._source
        assert found.fatal_handler
        arguments = ", ".join(map(self._placement.caller.argument, found.fatal_handler.arguments))
        lines = [
            *self._declarations,
            f"if ({self._call} != SGX_SUCCESS)",
            *indented([f"{found.fatal_handler.name}({arguments});"]),
            *([self._return()] if self._result else []),
        ]
        begin = found.statement.at.begin
        margin = source.indentation(begin)
        text = f"\n{margin}".join(wrapped(lines, margin))
        return source.edit(begin, source.statement_end(found.originals[-1]), text)

    def _may_go(self, helper: Definition) -> bool:
        assert helper.tree
        return helper.linkage is Linkage.INTERNAL and helper.tree.file == self._source.path

    def _helper(self, helper: Definition) -> Helper:
        assert helper.tree
        source, outer = self._source, helper.tree.outer
        extent = Range(source.path, outer.start, outer.stop)
        return Helper(extent, source.offsets_of(helper.name), source.delete_paragraph(outer))
