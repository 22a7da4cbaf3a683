"""Text to tokens. Nothing fails here: what is not EDL becomes a token that no rule takes."""

import re
from typing import NamedTuple

from bundlegen.diagnostics.span import Span
from bundlegen.syntax.tree import Comment

# The compilers define these as 1, though they look like any name.
SYSTEM_MACROS = frozenset({"linux", "unix"})


class Token(NamedTuple):
    type: str  # NAME, NUMBER, STRING, CHARACTER, SYMBOL or INVALID; the parser refines it
    text: str
    span: Span


_TOKEN = re.compile(
    r"""[ \t\f\v\xa0\ufeff]*(?:
        (?P<NAME>[A-Za-z_]\w*)
      | (?P<newline>\n[ \t\n]*|\Z)
      | (?P<comment>//[^\n]*|/\*.*?\*/)
      | (?P<unclosed>/\*.*)
      | (?P<NUMBER>\.?\d(?:[eEpP][+-]|[\w.])*)
      | (?P<SYMBOL>[][(){},;?:~.]|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?)
      | (?P<STRING>"(?:[^"\\\n]|\\[^\n])*")
      | (?P<CHARACTER>'(?:[^'\\\n]|\\[^\n]){1,8}')
      | (?P<INVALID>"[^\n]*|[^\x00-\x7f]+|.)
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


def tokenize(text: str, path: str, line: int = 1) -> tuple[list[Token], list[Comment]]:
    tokens: list[Token] = []
    comments: list[Comment] = []
    origin = -1  # the offset of column 0 of this line
    new = tuple.__new__  # twice as fast as a NamedTuple's constructor
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or ""
        start, end = match.span(kind)
        word = text[start:end]
        if kind.isupper():
            span = new(Span, (path, line, start - origin, line, end - origin))
            tokens.append(new(Token, (kind, word, span)))
            continue
        first_line, column = line, start - origin
        if "\n" in word:
            line += word.count("\n")
            origin = start + word.rindex("\n")
        if kind == "comment":
            alone = not tokens or tokens[-1].span.line < first_line
            span = Span(path, first_line, column, line, end - origin)
            comments.append(Comment(word, span, alone))
        elif kind == "unclosed":
            span = Span(path, first_line, column, first_line, column + 2)
            tokens.append(Token("INVALID", "/*", span))
    return tokens, comments
