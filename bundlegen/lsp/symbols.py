"""What each name in a file refers to. It reads syntax trees, so it works in spite of errors."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from bundlegen.diagnostics import Span
from bundlegen.lsp.places import Point, holds
from bundlegen.model.imports import functions_of
from bundlegen.syntax import tree

Declaration = tree.Function | tree.Record | tree.Enumeration | tree.Enumerator | tree.Variable
Scope = Mapping[str, Declaration]


class Use(NamedTuple):
    """A name, which may be the declaration's own."""

    span: Span
    declaration: Declaration

    @property
    def target(self) -> Span:
        return (self.declaration.name or self.declaration).span


class Symbols:
    def __init__(self, files: Iterable[tree.File]) -> None:
        self.functions: dict[str, tree.Function] = {}
        self.types: dict[str, tree.Record | tree.Enumeration] = {}
        self.constants: dict[str, tree.Enumerator] = {}
        for file in files:
            for _, function in functions_of(file):
                self.functions.setdefault(function.name.text, function)
            for item in file.items:
                if isinstance(item, tree.Record | tree.Enumeration) and item.name:
                    self.types.setdefault(item.name.text, item)
                for constant in item.enumerators if isinstance(item, tree.Enumeration) else ():
                    self.constants.setdefault(constant.name.text, constant)

    def at(self, file: tree.File, point: Point) -> Use | None:
        items = (item for item in file.items if holds(item.span, file.path, point))
        uses = (use for item in items for use in self._uses(item, self.constants))
        return next((use for use in uses if holds(use.span, file.path, point)), None)

    def uses_in(self, file: tree.File) -> Iterator[Use]:
        return self._uses(file, self.constants)

    def record_of(self, declaration: Declaration | None) -> tree.Record | None:
        """The struct or union that a variable holds or points to."""
        if not isinstance(declaration, tree.Variable):
            return None
        found = self.types.get(declaration.type.words[-1].text)
        return found if isinstance(found, tree.Record) else None

    def _uses(self, node: tree.Node, scope: Scope) -> Iterator[Use]:
        match node:
            case tree.Name():
                yield from _lookup([node], scope)
            case tree.TypeName():
                yield from _lookup(node.words[-1:], self.types)
            case tree.Import():
                yield from self._each(node.attributes.items if node.attributes else (), scope)
                yield from _lookup(node.names or (), self.functions)
            case tree.Allow():
                yield from _lookup(node.names or (), self.functions)
            case tree.Call():
                yield from _lookup([node.function], self.functions)
                yield from self._each(node.arguments, scope)
            case tree.Attribute(name=tree.Name(text="invalidates" | "prefetches")):
                yield from self._each(node.arguments or (), {**self.functions, **scope})
            case tree.Attribute():
                yield from self._each(list(node.children())[1:], scope)
            case tree.Operation(_, "." | "->", (owner, _)):
                yield from self._uses(owner, scope)
                if member := self._variable(node, scope):
                    yield Use(node.operands[1].span, member)
            case (
                tree.Function()
                | tree.Record()
                | tree.Enumeration()
                | tree.Enumerator()
                | tree.Variable()
            ):
                if node.name and node.name.text:
                    yield Use(node.name.span, node)
                inner = [child for child in node.children() if child is not node.name]
                siblings = {v.name.text: v for v in inner if isinstance(v, tree.Variable)}
                yield from self._each(inner, {**scope, **siblings} if siblings else scope)
            case tree.Include() | tree.Option():
                pass
            case _:
                yield from self._each(node.children(), scope)

    def _each(self, nodes: Iterable[tree.Node], scope: Scope) -> Iterator[Use]:
        """A local is in scope from its declaration to the end of its block or loop."""
        for node in nodes:
            parts = node.parts if isinstance(node, tree.Simple) else ()
            if declared := {v.name.text: v for v in parts if isinstance(v, tree.Variable)}:
                scope = {**scope, **declared}
            yield from self._uses(node, scope)

    def _variable(self, node: tree.Node, scope: Scope) -> Declaration | None:
        """The variable or member whose type an expression has, less stars and bounds."""
        match node:
            case tree.Name():
                return scope.get(node.text)
            case tree.Operation(_, "." | "->", (owner, tree.Name(text=name))):
                record = self.record_of(self._variable(owner, scope))
                members = record.members if record else ()
                return next((member for member in members if member.name.text == name), None)
            case tree.Operation(_, "[]", (inner, _)) | tree.Operation(_, "*" | "&", (inner,)):
                return self._variable(inner, scope)
        return None


def _lookup(names: Iterable[tree.Name], scope: Scope) -> Iterator[Use]:
    return (Use(name.span, scope[name.text]) for name in names if name.text in scope)
