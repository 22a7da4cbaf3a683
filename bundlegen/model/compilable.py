"""Declarations that sgx_edger8r accepts, but whose C could not compile."""

from collections.abc import Iterator

from bundlegen.diagnostics import Code, Diagnostic, Note, Span, error, suggestion, warning
from bundlegen.model.constants import header_names
from bundlegen.model.definitions import Definition, Definitions, keyword_of
from bundlegen.model.interface import Enumeration, Function, Interface, Record, Variable
from bundlegen.model.reserved import STANDARD_CONSTANT, reservation, stub_names
from bundlegen.model.rules import duplicates
from bundlegen.model.types import Constant, CType, Kind, terms


def check_compilable(interface: Interface) -> list[Diagnostic]:
    checker = _Checker(interface)
    found = list(checker.file_scope())
    for definition in interface.types:
        found += checker.definition(definition)
    for function in interface.functions:
        found += checker.function(function)
    return found


def _reserved(name: str, span: Span, file_scope: bool = False) -> Iterator[Diagnostic]:
    if reason := reservation(name, file_scope):
        yield error(Code.RESERVED_NAME, f"`{name}` {reason}", span, help="choose another name")


class _Checker:
    def __init__(self, interface: Interface) -> None:
        self.interface = interface
        self.definitions = Definitions(interface.types)
        self.enumerators = {
            item.name: item
            for definition in interface.types
            if isinstance(definition, Enumeration)
            for item in definition.enumerators
        }
        self.values = {*self.enumerators, *(function.name for function in interface.functions)}
        self.defined: set[str] = set()  # the types and enumerators that C has seen so far
        self.has_no_headers = interface.has_no_headers

    def file_scope(self) -> Iterator[Diagnostic]:
        """Types, enumerators and functions share one namespace, since each type has a typedef."""
        names: list[tuple[str, str, Span]] = []
        for definition in self.interface.types:
            if definition.name:
                names.append((definition.name, keyword_of(definition), definition.span))
            if isinstance(definition, Enumeration):
                names += [(item.name, "enumerator", item.span) for item in definition.enumerators]
        names += [(item.name, "function", item.span) for item in self.interface.functions]

        first: dict[str, tuple[str, Span]] = {}
        for name, what, span in names:
            yield from _reserved(name, span, file_scope=True)
            if name not in first:
                first[name] = what, span
                continue
            earlier, place = first[name]
            if what == earlier and what in ("struct", "function"):
                continue  # loading has refused these
            if what == earlier == "union" and self._is_same_union(name):
                continue  # a guard in the header hides the second
            yield error(
                Code.DUPLICATE_NAME,
                f"`{name}` is declared twice",
                span,
                f"declared again here, as {_article(what)}",
                "rename or remove one of them",
                (Note(place, f"first declared here, as {_article(earlier)}"),),
            )

    def _is_same_union(self, name: str) -> bool:
        shapes = {
            tuple((member.name, member.type, member.dimensions) for member in definition.members)
            for definition in self.interface.types
            if isinstance(definition, Record) and definition.name == name
        }
        return len(shapes) == 1

    def definition(self, definition: Definition) -> Iterator[Diagnostic]:
        if isinstance(definition, Record):
            yield from self._variables("member", definition.members)
            for member in definition.members:
                yield from self._member(member)
        else:
            if not definition.enumerators:
                message = "an enum needs at least one enumerator"
                yield error(Code.BAD_TYPE, message, definition.span, help="add one, or remove it")
            for item in definition.enumerators:
                yield from self._constant(item.value, item.span)
                self.defined.add(item.name)
        self.defined.add(definition.name or "")

    def _member(self, member: Variable) -> Iterator[Diagnostic]:
        target = self.definitions.of(member.type)
        by_tag = member.type.pointers and member.type.kind is not Kind.FOREIGN
        if target and target.name not in self.defined and not by_tag:
            advice = "move its definition up; imported types come after the importer's own"
            if member.type.pointers:
                advice = f"write `{keyword_of(target)} {target.name}`"
            # With a header, the name may have been declared there already.
            if self.has_no_headers or not member.type.pointers:
                message = f"`{member.type.base}` is used before its definition is complete"
                notes = (Note(target.span, "defined here"),)
                yield error(Code.UNDEFINED_NAME, message, member.span, help=advice, notes=notes)
        if member.copy and member.dimensions:
            message = f"array `{member.name}` is part of its struct, and takes no size"
            yield error(Code.BAD_DEEP_COPY, message, member.span, help="remove the attributes")

    def function(self, function: Function) -> Iterator[Diagnostic]:
        yield from self._type(function.result, function.span, needs_size=True)
        yield from self._variables("parameter", function.parameters)
        taken = stub_names(function)
        if function.name in taken.functions:
            message = f"`{function.name}` is a variable in the code that calls this function"
            yield error(Code.RESERVED_NAME, message, function.span, help="choose another name")
        last_use = {p.type.base: position for position, p in enumerate(function.parameters)}
        for position, parameter in enumerate(function.parameters):
            name = parameter.name
            if name in taken.parameters:
                message = f"`{name}` is a name in the generated stub of `{function.name}`"
                advice = "rename the parameter; callers are not affected"
                yield error(Code.RESERVED_NAME, message, parameter.span, help=advice)
            elif last_use.get(name, -1) > position:
                user = function.parameters[last_use[name]]
                yield error(
                    Code.NAME_COLLISION,
                    f"parameter `{name}` hides the type of `{user.name}`",
                    parameter.span,
                    help="rename the parameter; callers are not affected",
                    notes=(Note(user.span, f"needs the type `{name}`"),),
                )

    def _variables(self, what: str, variables: tuple[Variable, ...]) -> Iterator[Diagnostic]:
        siblings = {variable.name: variable for variable in variables}
        if len(siblings) < len(variables):
            yield from duplicates(what, ((item.name, item.span) for item in variables))
        for variable in variables:
            copy, span = variable.copy, variable.span
            yield from _reserved(variable.name, span)
            copies_elements = copy is not None and variable.type.pointers == 1 and not copy.size
            yield from self._type(
                variable.type, span, copies_elements or not variable.type.pointers
            )
            if variable.dimensions and variable.type.is_void:
                yield error(Code.BAD_TYPE, f"`{variable.name}` is an array of `void`", span)
            for bound in variable.dimensions:
                yield from self._constant(bound, span)
            for extent in (copy.size, copy.count) if copy else ():
                for term in terms(extent):
                    if isinstance(term, Constant):
                        yield from self._constant(term, span, siblings)
                    elif size := siblings.get(term.name):
                        yield from self._size(variable, size, stands_alone=term is extent)

    def _size(self, buffer: Variable, size: Variable, stands_alone: bool) -> Iterator[Diagnostic]:
        if not size.is_pointer and self.definitions.may_be_integer(size.type):
            return
        message = f"the size of `{buffer.name}` is `{size.name}`, which is not an integer"
        advice = "pass the size by value, as a `size_t`"
        notes = (Note(size.span, "a pointer" if size.is_pointer else size.type.declare()),)
        if stands_alone and size.type.kind is Kind.FLOATING and not size.is_pointer:
            yield warning(
                Code.SUSPICIOUS_SIZE, message, buffer.span, "it is rounded down", advice, notes
            )
        else:
            yield error(Code.BAD_SIZE, message, buffer.span, help=advice, notes=notes)

    def _type(self, ctype: CType, span: Span, needs_size: bool) -> Iterator[Diagnostic]:
        if ctype.kind is Kind.FOREIGN:
            is_keyword = reservation(ctype.base, False) == "is a keyword of C"
            if (is_keyword and ctype.base[0] != "_") or ctype.base in self.values:
                yield error(Code.BAD_TYPE, f"`{ctype.base}` is not a type", span)
        elif ctype.kind in (Kind.STRUCT, Kind.UNION, Kind.ENUM) and not self.definitions.of(ctype):
            name = ctype.base.split()[1]
            if other := self.definitions.by_name.get(name):
                message = f"`{name}` is {_article(keyword_of(other))}, not `{ctype.base}`"
                notes = (Note(other.span, "defined here"),)
                yield error(Code.BAD_TYPE, message, span, notes=notes)
            elif needs_size and self.has_no_headers:
                advice = "define it in the EDL, or `include` its header"
                advice = suggestion(name, self.definitions.by_name, advice)
                yield error(
                    Code.UNDEFINED_NAME, f"`{ctype.base}` is not defined", span, help=advice
                )

    def _constant(
        self, constant: Constant | None, span: Span, siblings: dict[str, Variable] | None = None
    ) -> Iterator[Diagnostic]:
        for name in header_names(constant) if constant else ():
            if name in self.defined or STANDARD_CONSTANT.fullmatch(name):
                continue
            if name in self.values and name not in self.enumerators:
                message = f"`{name}` is a function, and not an integer constant"
                advice = "name a parameter, or a constant"
                yield error(Code.BAD_CONSTANT, message, span, help=advice)
            elif later := self.enumerators.get(name):
                message = f"`{name}` is used before its definition"
                notes = (Note(later.span, "defined here"),)
                yield error(Code.UNDEFINED_NAME, message, span, notes=notes)
            elif self.has_no_headers:
                advice = "declare it, or `include` the header that defines it"
                advice = suggestion(name, [*(siblings or ()), *self.enumerators], advice)
                yield error(Code.UNDEFINED_NAME, f"`{name}` is not defined", span, help=advice)
            elif siblings and name.islower() and self.interface.complete:
                advice = suggestion(name, siblings, "constants are usually in upper case")
                message = f"`{name}` is not declared here, so it must be a constant from a header"
                yield warning(Code.SUSPICIOUS_SIZE, message, span, help=advice)


def _article(noun: str) -> str:
    return f"an {noun}" if noun.startswith("e") else f"a {noun}"
