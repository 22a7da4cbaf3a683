"""Names, elements, members and addresses: all that a bundle may read from or write to memory."""

from dataclasses import replace

from bundlegen.diagnostics import Code, Problem, Span, respelling
from bundlegen.model import body
from bundlegen.model.bundles.terms import (
    INT,
    Context,
    Excused,
    Sort,
    Term,
    describe,
    element_of,
    sort_of,
)
from bundlegen.model.interface import Record, Variable
from bundlegen.model.reserved import STANDARD_CONSTANT
from bundlegen.model.types import Constant, CType, Sibling
from bundlegen.syntax import tree

_CONST = "is const"


class Places:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.scopes: list[dict[str, Term | None]] = [{}]  # None: its declaration has an error

    def place(
        self,
        node: body.Expression,
        span: Span,
        ctype: CType | None,
        dimensions: tuple[Constant, ...] = (),
        frozen: str = "",
    ) -> Term:
        frozen = frozen or (_CONST if ctype and ctype.const[-1] else "")
        if dimensions:
            return Term(body.Array(node), span, Sort.REGION, ctype, dimensions[1:], frozen=frozen)
        sort = sort_of(ctype, self.context.definitions)
        return Term(node, span, sort, ctype, is_place=True, frozen=frozen)

    def parameter(self, variable: Variable) -> Term:
        name, span = variable.name, variable.span
        if variable.copy is None and variable.is_pointer:
            is_spelt = not (variable.dimensions or variable.isptr or variable.isary)
            ctype = variable.type if is_spelt else None
            return replace(self.place(body.Text(name), span, ctype), sort=Sort.POINTER)
        if variable.copy is None:
            return self.place(body.Text(name), span, variable.type)
        ctype, dimensions = element_of(variable)
        is_const = variable.readonly or (ctype or variable.type).const[-1]
        is_deep = bool(ctype and not ctype.pointers and self.context.definitions.is_deep(ctype))
        frozen = _CONST if is_const else ""
        return Term(body.Buffer(name), span, Sort.REGION, ctype, dimensions, False, frozen, is_deep)

    def name(self, node: tree.Name) -> Term:
        context, name = self.context, node.text
        for scope in reversed(self.scopes):
            if name in scope:
                if (term := scope[name]) is None:
                    raise Excused
                return replace(term, span=node.span)
        if name in context.enumerators:
            return Term(
                body.Text(name), node.span, Sort.INTEGER, INT, value=context.enumerators[name]
            )
        if name == "NULL":
            return Term(body.Text(name), node.span, Sort.POINTER)
        if name == "errno":
            return self.place(body.Text(name), node.span, INT)
        if name in context.callable or name in context.bundle_names:
            raise Problem(Code.BAD_OPERAND, f"function `{name}` can only be called", node.span)
        if name.startswith(("bundlegen_", "BUNDLEGEN_")) and "_ERROR_" not in name:
            raise Problem(Code.RESERVED_NAME, f"`{name}` is reserved", node.span)
        is_known = STANDARD_CONSTANT.fullmatch(name) or name.startswith("BUNDLEGEN_")
        if context.has_no_headers and not is_known and name not in context.definitions.by_name:
            known = [*(word for scope in self.scopes for word in scope), *context.enumerators]
            advice = "declare it, or `include` the header that defines it"
            advice, fixes = respelling(name, node.span, known, advice)
            message = f"`{name}` is not defined"
            raise Problem(Code.UNDEFINED_NAME, message, node.span, help=advice, fixes=fixes)
        return Term(body.Text(name), node.span, Sort.UNKNOWN, is_place=True)

    def region(self, term: Term) -> Term:
        """`term` as something that may be followed."""
        if term.sort is Sort.REGION:
            return term
        if term.sort is Sort.UNKNOWN and term.is_place:
            array = body.Array(term.node, is_known=False)
            return Term(array, term.span, Sort.REGION, frozen=term.frozen)
        if term.sort in (Sort.POINTER, Sort.UNKNOWN):
            raise Problem(
                Code.OPAQUE_POINTER,
                "a bundle cannot follow this pointer",
                term.span,
                "nothing says how much lies behind it",
                "store it, compare it, or pass it on as `user_check`; "
                "to read what it points to, add a marked function",
            )
        raise Problem(Code.BAD_OPERAND, f"this is {describe(term)}, not a pointer", term.span)

    def element(self, array: Term, index: Term, span: Span) -> Term:
        array = self.region(array)
        if isinstance(array.node, body.Address | body.String):
            message = "only a parameter, an array or a copied member can be indexed"
            raise Problem(Code.BAD_OPERAND, message, array.span)
        if array.type and array.type.is_void:
            advice = "declare the parameter as `uint8_t *`"
            raise Problem(Code.BAD_OPERAND, "`void` has no elements", array.span, help=advice)
        assert isinstance(array.node, body.Buffer | body.Array | body.DeepMember)
        element = body.Element(array.node, index.node)
        term = self.place(element, span, array.type, array.dimensions, array.frozen)
        return replace(term, is_deep=array.is_deep)

    def member(self, holder: Term, name: tree.Name, span: Span) -> Term:
        if holder.sort not in (Sort.AGGREGATE, Sort.UNKNOWN):
            advice = "write `->`" if holder.sort is Sort.REGION else ""
            message = f"this is {describe(holder)}, which has no members"
            raise Problem(Code.BAD_OPERAND, message, holder.span, help=advice)
        node = body.Member(holder.node, name.text)
        record = self.context.definitions.record(holder.type) if holder.type else None
        if record is None:
            return Term(node, span, Sort.UNKNOWN, is_place=holder.is_place, frozen=holder.frozen)
        members = {member.name: member for member in record.members}
        if (member := members.get(name.text)) is None:
            message = f"`{record.name}` has no member `{name.text}`"
            advice, fixes = respelling(name.text, name.span, members)
            raise Problem(Code.BAD_OPERAND, message, name.span, help=advice, fixes=fixes)
        if holder.is_deep and member.copy:
            ctype = member.type.pointee()
            frozen = _CONST if ctype.const[-1] else ""
            return Term(
                body.DeepMember(holder.node, member), span, Sort.REGION, ctype, frozen=frozen
            )
        frozen = holder.frozen
        if holder.is_deep and _is_extent(member, record):
            frozen = "gives the size of a copied member"
        term = self.place(node, span, member.type, member.dimensions, frozen)
        if not holder.is_place and member.dimensions:
            message = "an array in a call's result cannot be used in place"
            raise Problem(Code.BAD_OPERAND, message, span, help="store the result in a local first")
        return replace(term, is_place=term.is_place and holder.is_place)

    def address(self, term: Term, span: Span) -> Term:
        if isinstance(term.node, body.Array):
            return replace(term, span=span)
        if not term.is_place:
            raise Problem(Code.BAD_OPERAND, "this has no address", term.span)
        address = body.Address(term.node)
        return Term(address, span, Sort.REGION, term.type, (), False, term.frozen, term.is_deep)


def _is_extent(member: Variable, record: Record) -> bool:
    copies = (other.copy for other in record.members if other.copy)
    return any(Sibling(member.name) in (copy.size, copy.count) for copy in copies)
