"""Definitions, references and the outline."""

import os
from collections.abc import Iterator

from lsprotocol import types

from bundlegen.diagnostics import Span
from bundlegen.lsp.places import Places, Point, holds
from bundlegen.lsp.project import Project
from bundlegen.lsp.symbols import Symbols, Use
from bundlegen.model.load import Loaded
from bundlegen.syntax import tree

_Kind = types.SymbolKind


def use_at(loaded: Loaded, point: Point) -> Use | None:
    return Symbols(loaded.files).at(loaded.files[0], point) if loaded.files else None


def definition(project: Project, path: str, point: Point) -> Span | None:
    loaded = project.load(path)
    for span, target in loaded.imports.items():
        if holds(span, path, point):
            return Span(target, 1, 1, 1, 1)
    for node in loaded.files[0].walk() if loaded.files else ():
        if isinstance(node, tree.Include) and holds(node.path.span, path, point):
            options = project.options(path)
            folders = (*options.include_dirs, *options.search_path, *options.fallback_path)
            headers = (os.path.join(folder, node.path.text) for folder in folders)
            return next((Span(file, 1, 1, 1, 1) for file in headers if os.path.isfile(file)), None)
    use = use_at(loaded, point)
    return use.target if use else None


def references(project: Project, path: str, point: Point, with_declaration: bool) -> list[Span]:
    """In this file, what it imports, and the project's other EDL files."""
    use = use_at(project.load(path), point)
    if use is None or use.declaration.name is None:
        return []
    target, name = _real(use.target), use.declaration.name.text
    places = project.places()
    found = set()
    for root in {path, *(file for file in project.edl_files() if name in places.text(file))}:
        files = project.load(root).files
        symbols = Symbols(files)
        uses = (other for file in files for other in symbols.uses_in(file))
        found |= {
            _real(other.span)
            for other in uses
            if other.target[1:] == target[1:] and _real(other.target) == target
        }
    return sorted(found if with_declaration else found - {target})


def _real(span: Span) -> Span:
    return span._replace(file=os.path.realpath(span.file))


def outline(parent: tree.Node, places: Places) -> Iterator[types.DocumentSymbol]:
    for node in parent.children():
        if node.span.file != parent.span.file or not (entry := _entry(node, parent)):
            continue
        name, kind, detail = entry
        inside = name.span.file == node.span.file and name.span[3:] <= node.span[3:]
        yield types.DocumentSymbol(
            name.text or '""',
            kind,
            places.range(node.span),
            places.range(name.span if inside and node.span <= name.span else node.span),
            detail=detail,
            children=None if isinstance(node, tree.Function) else list(outline(node, places)),
        )


def _entry(node: tree.Node, parent: tree.Node) -> tuple[tree.Name, types.SymbolKind, str] | None:
    match node:
        case tree.Section():
            return tree.Name(node.span, node.keyword), _Kind.Namespace, ""
        case tree.Function():
            side = parent.keyword if isinstance(parent, tree.Section) else ""
            role = {"trusted": "ecall", "untrusted": "ocall"}.get(side, "bundle")
            marks = [item.name.text for item in node.attributes.items] if node.attributes else []
            return node.name, _Kind.Function, ", ".join([role, *marks])
        case tree.Record():
            return node.name, _Kind.Struct, node.keyword
        case tree.Variable():
            return node.name, _Kind.Field, ""
        case tree.Enumeration():
            return node.name or tree.Name(node.span, "enum"), _Kind.Enum, ""
        case tree.Enumerator():
            return node.name, _Kind.EnumMember, ""
        case tree.Import():
            return node.path, _Kind.Module, "import"
    return None
