"""Parameters and members: their types, bounds and pointer attributes."""

from bundlegen.diagnostics import Code, Fix, Note, Problem, respelling
from bundlegen.model.constants import evaluate_bounded
from bundlegen.model.extents import Scope, resolve_extent, resolve_member_extent
from bundlegen.model.fixes import adding, removing
from bundlegen.model.interface import Content, Copy, Direction, Special, Variable
from bundlegen.model.spelling import resolve_type
from bundlegen.model.types import Constant, CType, Kind, Sibling
from bundlegen.syntax import tree

POINTER_ATTRIBUTES = (
    *("in", "out", "user_check", "size", "count", "length"),
    *("string", "wstring", "isptr", "isary", "readonly"),
)
_ONCE_ONLY = ("in", "out", "size", "count", "length")  # sgx_edger8r lets the others repeat
_CHARACTERS = {"string": ("char", "signed char", "unsigned char"), "wstring": ("wchar_t",)}
_CONFLICTS = (
    ("string", "wstring"),
    ("isary", "isptr"),
    *((extent, other) for extent in ("size", "count") for other in ("string", "wstring", "isary")),
    *(("length", other) for other in ("string", "wstring", "user_check")),
    ("readonly", "out"),
)

Given = dict[str, tree.Attribute]


def resolve_parameter(node: tree.Variable, scope: Scope) -> Variable:
    if not node.name.text:
        raise Problem(Code.SYNTAX, "this parameter has no name", node.span, "add a name after it")
    ctype, dimensions = resolve_shape(node, scope)
    name, span = node.name.text, node.name.span
    if not (node.attributes or ctype.pointers or dimensions):
        return Variable(name, ctype, span)

    given = _attributes(node)
    _check_conflicts(given)
    isptr, isary = _check_foreign_flags(node, ctype, given)
    if not (ctype.pointers or dimensions or isptr or isary):
        raise _not_a_pointer(node, ctype)
    _check_array(node, ctype, given)
    copy = _copy(node, ctype, given, scope)
    return Variable(
        name, ctype, span, dimensions, copy, isptr, isary, isptr and "readonly" in given
    )


def resolve_member(node: tree.Variable, keyword: str, scope: Scope) -> Variable:
    ctype, dimensions = resolve_shape(node, scope)
    if not node.attributes:
        return Variable(node.name.text, ctype, node.name.span, dimensions)
    if keyword == "union":
        message = "a member of a union takes no attributes"
        raise Problem(Code.MISPLACED_ATTRIBUTE, message, node.attributes.span)
    given = _attributes(node)
    for word, attribute in given.items():
        if word not in ("size", "count", "user_check"):
            raise Problem(
                Code.MISPLACED_ATTRIBUTE,
                f"`{word}` cannot be used on a member",
                attribute.span,
                help="a member takes `size` and `count`, and travels the way its struct does",
            )
    size, count = (resolve_member_extent(given.get(word), scope) for word in ("size", "count"))
    if not (size or count):
        raise Problem(
            Code.BAD_SIZE,
            f"the attributes of `{node.name.text}` lack `size` or `count`",
            node.attributes.span,
            help="a pointer member with no attributes crosses as a bare address",
        )
    if not (ctype.pointers or dimensions):
        message = f"`{node.name.text}` is not a pointer, so there is nothing to copy"
        raise Problem(Code.MISPLACED_ATTRIBUTE, message, node.attributes.span)
    both = Direction.IN | Direction.OUT
    copy = Copy(both, size=size, count=count, unchecked="user_check" in given)
    return Variable(node.name.text, ctype, node.name.span, dimensions, copy)


def resolve_shape(node: tree.Variable, scope: Scope) -> tuple[CType, tuple[Constant, ...]]:
    ctype = resolve_type(node.type)
    if ctype.is_void and not node.dimensions:
        raise Problem(Code.BAD_TYPE, f"`{node.name.text}` cannot have type `void`", node.type.span)
    return ctype, tuple([_bound(dimension, scope) for dimension in node.dimensions])


def _bound(dimension: tree.Dimension, scope: Scope) -> Constant:
    advice = "for a length known only at run time, use a pointer with `count=`"
    length = dimension.length
    if length is None or (isinstance(length, tree.Name) and length.text in scope.siblings):
        raise Problem(
            Code.BAD_ARRAY, "an array needs a constant length", dimension.span, help=advice
        )
    bound = evaluate_bounded(length, scope.enumerators, scope.siblings)
    if bound.value is not None and bound.value < 1:
        message = f"an array cannot have {bound.value} elements"
        raise Problem(Code.BAD_ARRAY, message, dimension.span, help=advice)
    return bound


def _attributes(node: tree.Variable) -> Given:
    given: Given = {}
    for attribute in node.attributes.items if node.attributes else ():
        word = attribute.name.text
        if word == "sizefunc":
            raise Problem(
                Code.UNKNOWN_ATTRIBUTE,
                "`sizefunc` is no longer part of EDL",
                attribute.span,
                help="pass the size as a parameter, and name it with `size=`",
            )
        if word not in POINTER_ATTRIBUTES:
            known = f"a pointer takes {', '.join(POINTER_ATTRIBUTES)}"
            advice, fixes = respelling(word, attribute.name.span, POINTER_ATTRIBUTES, known)
            message = f"unknown attribute `{word}`"
            raise Problem(
                Code.UNKNOWN_ATTRIBUTE, message, attribute.name.span, help=advice, fixes=fixes
            )
        if attribute.arguments is not None:
            advice = f"write `{word}=...`" if word in ("size", "count", "length") else ""
            raise Problem(
                Code.SYNTAX, f"`{word}` takes no parentheses", attribute.span, help=advice
            )
        if word in given and word in _ONCE_ONLY:
            raise repeated(attribute)
        given[word] = attribute
    return given


def repeated(attribute: tree.Attribute) -> Problem:
    message = f"`{attribute.name.text}` is given twice"
    fixes = removing(attribute.name.text, attribute.span)
    return Problem(Code.CONFLICTING_ATTRIBUTES, message, attribute.span, "remove this", fixes=fixes)


def conflict(one: tree.Attribute, other: tree.Attribute, advice: str = "keep one") -> Problem:
    first, second = sorted((one, other), key=lambda attribute: attribute.span)
    message = f"`{second.name.text}` cannot be combined with `{first.name.text}`"
    notes = (Note(first.span, "given here"),)
    return Problem(Code.CONFLICTING_ATTRIBUTES, message, second.span, help=advice, notes=notes)


def _check_conflicts(given: Given) -> None:
    for one, other in _CONFLICTS:
        if one in given and other in given:
            raise conflict(given[one], given[other])
    if "user_check" in given:
        for word in ("in", "out", "size", "count", "string", "wstring"):
            if word in given and "isary" not in given:
                advice = "`user_check` passes the address and copies nothing; keep one"
                raise conflict(given["user_check"], given[word], advice)


def _check_foreign_flags(node: tree.Variable, ctype: CType, given: Given) -> tuple[bool, bool]:
    """Whether a type from a header is said to be a pointer, and whether an array."""
    if ctype.pointers and ctype.const[0] and "isary" not in given:
        return False, False  # sgx_edger8r ignores these flags after `const`
    for word in ("isptr", "isary"):
        if word in given and (ctype.pointers or not _is_named(ctype)):
            raise Problem(
                Code.MISPLACED_ATTRIBUTE,
                f"`{word}` is only for a type name from a header, not for `{ctype.declare()}`",
                given[word].span,
                "remove this",
                fixes=removing(word, given[word].span),
            )
    if "readonly" in given and "isptr" not in given:
        raise Problem(
            Code.MISPLACED_ATTRIBUTE,
            "`readonly` needs `isptr`",
            given["readonly"].span,
            help="on an ordinary pointer, write `const`",
        )
    return "isptr" in given, "isary" in given


def _is_named(ctype: CType) -> bool:
    return ctype.kind is Kind.FOREIGN


def _not_a_pointer(node: tree.Variable, ctype: CType) -> Problem:
    advice = "a value is always copied in; remove the attributes"
    if _is_named(ctype):
        advice = f"if `{ctype.base}` is a pointer type add `isptr`; if an array type, `isary`"
    message = f"`{node.name.text}` has pointer attributes, but is not a pointer"
    return Problem(Code.MISPLACED_ATTRIBUTE, message, (node.attributes or node).span, help=advice)


def _is_void_pointer(ctype: CType) -> bool:
    return ctype.kind is Kind.VOID and ctype.pointers == 1


def _check_array(node: tree.Variable, ctype: CType, given: Given) -> None:
    if not node.dimensions:
        return
    if (ctype.pointers and not _is_void_pointer(ctype)) or "isptr" in given:
        raise Problem(
            Code.BAD_ARRAY,
            f"`{node.name.text}` is an array of pointers, whose targets cannot be copied",
            node.name.span,
            help="to pass just the addresses, use a pointer to pointer with `count=`",
        )
    for word in ("size", "count", "isary"):
        if word in given:
            message = f"`{word}` cannot be used on an array, whose bounds give its size"
            span = given[word].span
            fixes = removing(word, span)
            raise Problem(Code.MISPLACED_ATTRIBUTE, message, span, "remove this", fixes=fixes)


def _copy(node: tree.Variable, ctype: CType, given: Given, scope: Scope) -> Copy | None:
    name = node.name.text
    inward, outward = "in" in given, "out" in given
    if not (inward or outward):
        if "user_check" in given:
            return None
        raise Problem(
            Code.MISSING_DIRECTION,
            f"pointer `{name}` has no direction",
            node.name.span,
            help="write `[in]`, `[out]` or `[in, out]` to copy what it points to,\n"
            "or `[user_check]` to pass only the address",
            fixes=_direction_fixes(node, ctype, given),
        )
    if outward and _points_to_const(node, ctype, given):
        message = f"`{name}` points to const, so it cannot be `out`"
        advice = "remove `const` or `out`"
        raise Problem(Code.CONFLICTING_ATTRIBUTES, message, given["out"].span, help=advice)
    content = _content(node, ctype, given)
    if _is_void_pointer(ctype) and "size" not in given:
        raise Problem(
            Code.BAD_SIZE,
            f"the size of what `{name}` points to is unknown",
            node.name.span,
            "points to void",
            "give its size in bytes with `size=`",
        )
    direction = Direction.IN if inward else Direction.OUT
    return Copy(
        direction | Direction.OUT if outward else direction,
        content,
        resolve_extent(given.get("size"), scope),
        resolve_extent(given.get("count"), scope),
        _length(given.get("length")),
        "user_check" in given,
    )


def _direction_fixes(node: tree.Variable, ctype: CType, given: Given) -> tuple[Fix, ...]:
    choices = ["in"]
    if ctype.pointers == 1 and not (given or node.dimensions):
        words = (word for word, bases in _CHARACTERS.items() if ctype.base in bases)
        choices = [*(f"in, {word}" for word in words), "in"]
    if not _points_to_const(node, ctype, given):
        choices += ["out", "in, out"]
    if not given:
        choices.append("user_check")
    return tuple(adding(choice, node) for choice in choices)


def _points_to_const(node: tree.Variable, ctype: CType, given: Given) -> bool:
    if node.dimensions or "isary" in given:
        return ctype.const[-1]
    return bool(ctype.pointers) and ctype.const[-2]


def _content(node: tree.Variable, ctype: CType, given: Given) -> Content:
    for word, bases in _CHARACTERS.items():
        if word not in given:
            continue
        if ctype.pointers != 1 or ctype.base not in bases:
            raise Problem(
                Code.BAD_STRING,
                f"`{word}` needs a pointer to `{bases[0]}`, which `{node.name.text}` is not",
                given[word].span,
                help="for other data, remove it and give `size=` or `count=` if there are several",
            )
        if "in" not in given:
            raise Problem(
                Code.BAD_STRING,
                f"`{word}` needs `in`, since the caller's text gives the length",
                given[word].span,
                help="to receive text, use `[out, count=n]` with a parameter for the capacity",
            )
        return Content[word.upper()]
    return Content.BYTES


def _length(attribute: tree.Attribute | None) -> Sibling | Special | None:
    if attribute is None:
        return None
    if not isinstance(attribute.value, tree.Name):
        message = "`length` must name an `[out]` parameter, or be `return`"
        raise Problem(Code.BAD_LENGTH, message, attribute.span)
    return Special.RETURN if attribute.value.text == "return" else Sibling(attribute.value.text)
