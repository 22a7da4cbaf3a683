"""The wording of syntax errors."""

from bundlegen.diagnostics import Code, Diagnostic, Edit, Fix, Span, error, respelling
from bundlegen.syntax.lexer import Token

END = "$END"

_CLASSES = {
    "NAME": "a name",
    "STRING": "a path in double quotes",
    "BINARY_OPERATOR": "an operator",
    "COMPOUND_ASSIGNMENT": "an assignment",
    END: "the end of the file",
}
_OPERATORS = {"*", "+", "-", "&", "?", "++", "--", ".", "->", "[", "(", "="}
_KEYWORDS = {"enclave", "trusted", "untrusted", "from", "import", "include", "public", "allow"}
_ADVICE = {
    "typedef": 'put typedefs in a header, and name it with `include "types.h"`',
    "volatile": "EDL has no `volatile`; hide it in a typedef in a header",
    "restrict": "EDL has no `restrict`; leave it out",
    "switch": "a bundle has no `switch`; use `if` and `else`",
    "goto": "a bundle has no `goto`; use `break`, `continue` or `return`",
    "static": "EDL has no `static`; a bundle's locals last for one call",
}


def missing_semicolon(where: Span, found: Token) -> Diagnostic:
    message, fix = f"expected `;` before {_describe(found)}", Fix("Add `;`", (Edit(where, ";"),))
    return error(Code.SYNTAX, message, where, "add `;` here", fixes=(fix,))


def bracketed_pointer(bracket: Token) -> Diagnostic:
    return error(
        Code.SYNTAX,
        "EDL cannot declare a function pointer, or a pointer to an array",
        bracket.span,
        help="neither side can call the other's code; declare an ocall or an ecall for that.\n"
        "To pass only the address, use `[user_check] void *`, or a typedef from a header",
    )


def unexpected(token: Token, previous: Token | None, expected: set[str]) -> Diagnostic:
    if token.type == "INVALID":
        return _invalid(token)
    wanted = "`}`" if token.type == END and "}" in expected else _alternatives(expected)
    message = f"expected {wanted}, found {_describe(token)}"
    if advice := _advice(token, previous.text if previous else "", expected):
        return error(Code.SYNTAX, message, token.span, f"expected {wanted}", advice)
    keywords = (word for word in sorted(expected) if word.islower())
    advice, fixes = respelling(token.text, token.span, keywords)
    return error(Code.SYNTAX, message, token.span, f"expected {wanted}", advice, fixes=fixes)


def _describe(token: Token) -> str:
    return _CLASSES[END] if token.type == END else f"`{token.text[:60]}`"


def _invalid(token: Token) -> Diagnostic:
    first = token.text[0]
    if token.text == "/*":
        message, advice = "this comment never ends", "close it with `*/`"
    elif first == '"':
        message, advice = "this string never ends", 'close it with `"` on the same line'
    elif first == "#":
        message = "this directive means nothing in EDL"
        advice = 'move it to a header, and name that with `include "types.h"`'
    elif first in "\u201c\u201d\x93\x94":
        message, advice = "typographic quotes cannot enclose a path", 'use the plain `"`'
    else:
        message = f"unexpected character `{first}` (U+{ord(first):04X})"
        advice = "names are made of ASCII letters, digits and `_`"
    return error(Code.SYNTAX, message, token.span, help=advice)


def _alternatives(expected: set[str]) -> str:
    if "if" in expected:
        return "a statement"
    if "NUMBER" in expected:
        return "an expression"
    if "trusted" in expected:
        return "a declaration such as `trusted`, `include` or `struct`"
    if "bool" in expected:
        return "a type"
    if "NAME" in expected:
        expected = expected - {"TYPE_WORD", "const", "*"}
    if "." in expected:
        expected = expected - _OPERATORS
    words = sorted(_CLASSES.get(word, f"`{word}`") for word in expected - {"ERROR"})
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _advice(token: Token, previous: str, expected: set[str]) -> str:
    text = token.text
    if advice := _ADVICE.get(text) or _ADVICE.get(previous):
        return advice
    if text in _KEYWORDS and "NAME" in expected:
        return f"`{text}` is a keyword of EDL, and cannot be a name"
    if text == ";" and previous.startswith('"'):
        return "`include` takes no semicolon"
    if text == "allow" and ";" in expected:
        return "`allow(...)` comes straight after the parameters"
    if text == "bundle":
        return "a bundle stands directly in `enclave`; to mark a function, write `[bundle]`"
    if "no_graphs" in (text, previous) and ";" not in expected:
        return "`option no_graphs;` stands directly in `enclave`"
    if text == "[" and "NAME" in expected:
        return "array bounds follow the name, and a function cannot return an array"
    if "COMPOUND_ASSIGNMENT" in expected and "BINARY_OPERATOR" not in expected:
        return "a statement is a declaration, a call, an assignment or an increment"
    if previous == ")" and "BINARY_OPERATOR" in expected and token.type in ("NAME", "NUMBER"):
        return "a cast can only name a built-in type; to convert, assign to a local"
    return ""
