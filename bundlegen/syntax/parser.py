"""Text to syntax tree, with recovery from errors. Lark's types stop here."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from lark.exceptions import UnexpectedToken

from bundlegen.diagnostics import Code, Diagnostic, Problem, Span
from bundlegen.syntax import tree
from bundlegen.syntax.builder import MAX_NESTING, PRECEDENCE
from bundlegen.syntax.complaints import END, bracketed_pointer, missing_semicolon, unexpected
from bundlegen.syntax.grammar import load_parser
from bundlegen.syntax.lexer import Token, tokenize

MAX_SYNTAX_ERRORS = 100  # in one file

TYPE_WORDS = frozenset(
    {"void", "char", "short", "int", "long", "signed", "unsigned", "float", "double"}
    | {f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}
    | {"size_t", "wchar_t"}
)
_SOFT_KEYWORDS = frozenset(
    {"bundle", "option", "bool", "sizeof"}
    | {"if", "else", "for", "while", "do", "break", "continue", "return"}
)
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_PREDEFINED = re.compile(r"__\w+__|_LP64|_Pragma")
_SPLICE = re.compile(r"\\[ \t]*\n")


def parse(
    text: str, path: str, defines: Sequence[str] = (), include_dirs: Sequence[str] = ()
) -> tuple[tree.File | None, list[Diagnostic]]:
    """As much of the file as can be understood, and its syntax errors."""
    written, comments = tokenize(text, path)
    tokens: list[Token] | None = written
    included: list[str] = []
    diagnostics: list[Diagnostic] = []
    try:
        if _needs_preprocessor(text, written, defines):
            from bundlegen.syntax.preprocess import preprocess

            tokens, included, diagnostics = preprocess(text, path, written, defines, include_dirs)
        if tokens is None:
            return None, diagnostics
        run = _FileParser(tokens, path, diagnostics)
        span, items = run.parse()
    except Problem as problem:
        return None, [*diagnostics, problem.diagnostic]
    skipped = frozenset(run.skipped_names)
    file = tree.File(span, path, text, items, tuple(comments), tuple(included), skipped)
    return file, diagnostics


def _needs_preprocessor(text: str, tokens: list[Token], defines: Sequence[str]) -> bool:
    words = {token.text for token in tokens}
    return bool(
        "#" in words
        or _SPLICE.search(text)
        or any(re.split("[=(]", define)[0] in words for define in defines)
        or any(_PREDEFINED.fullmatch(word) for word in words)
    )


@cache
def _terminals() -> dict[str, str]:
    """The grammar's terminal for each fixed spelling."""
    return {
        **dict.fromkeys(TYPE_WORDS, "TYPE_WORD"),
        **dict.fromkeys(PRECEDENCE, "BINARY_OPERATOR"),
        **{f"{sign}=": "COMPOUND_ASSIGNMENT" for sign in (*"+-*/%&|^", "<<", ">>")},
        **{terminal.pattern.value: terminal.name for terminal in load_parser().terminals},
    }


class _FileParser:
    """Feeds one file's tokens to Lark. After an error it drops the declaration or statement."""

    def __init__(self, tokens: list[Token], path: str, diagnostics: list[Diagnostic]) -> None:
        self.tokens = tokens
        self.diagnostics = diagnostics
        self.skipped_names: set[str] = set()
        self.end = tokens[-1].span.end if tokens else Span(path, 1, 1, 1, 1)
        self.terminals = _terminals()
        self.state: Any = load_parser().parse_interactive().parser_state
        self.last_error = -1

    def parse(self) -> tuple[Span, tuple[tree.Item, ...]]:
        _check_nesting(self.tokens)
        tokens, terminals, feed = self.tokens, self.terminals, self.state.feed_token
        at = 0
        while at < len(tokens):
            token = tokens[at]
            terminal = terminals.get(token.text)
            if terminal and (token.text not in _SOFT_KEYWORDS or terminal in self._actions()):
                token = tuple.__new__(Token, (terminal, token.text, token.span))
            try:
                feed(token)
                at += 1
            except UnexpectedToken:
                at = self._recover(at)
        return self._finish()

    def _actions(self) -> Any:
        return self.state.parse_conf.states[self.state.position]

    def _accepts(self, terminal: str) -> bool:
        """Whether `terminal` could come next. LALR's table alone promises too much."""
        states = self.state.parse_conf.states
        stack = list(self.state.state_stack)
        while terminal in states[stack[-1]]:
            _, rule = states[stack[-1]][terminal]
            if isinstance(rule, int) or (terminal == END and rule.origin.name == "start"):
                return True
            del stack[len(stack) - len(rule.expansion) :]
            stack.append(states[stack[-1]][rule.origin.name][1])
        return False

    def _expected(self) -> set[str]:
        spellings = {terminal: text for text, terminal in self.terminals.items()}
        for group in ("TYPE_WORD", "BINARY_OPERATOR", "COMPOUND_ASSIGNMENT"):
            del spellings[group]
        candidates = (name for name in self._actions() if name.isupper())
        return {spellings.get(name, name) for name in candidates if self._accepts(name)}

    def _insert(self, text: str, span: Span) -> bool:
        terminal = self.terminals.get(text, text)
        if not self._accepts(terminal):
            return False
        self.state.feed_token(Token(terminal, text, span))
        return True

    def _recover(self, at: int) -> int:
        """Reports the token at `at`, and returns where to go on."""
        if len(self.diagnostics) >= MAX_SYNTAX_ERRORS:
            message = f"gave up after {MAX_SYNTAX_ERRORS} syntax errors"
            raise Problem(Code.LIMIT_EXCEEDED, message, self.tokens[at].span)
        token, previous = self.tokens[at], self.tokens[at - 1] if at else None
        repeated, self.last_error = at == self.last_error, at
        if not repeated:
            if previous and token.type != "INVALID":
                line_ended = previous.span.line != token.span.line or token.text == "}"
                if line_ended and self._insert(";", previous.span.end):
                    self.diagnostics.append(missing_semicolon(previous.span.end, token))
                    return at
            following = [later.text for later in self.tokens[at + 1 : at + 2]]
            expected = self._expected()
            if token.text == "(" and following == ["*"] and "NAME" in expected:
                self.diagnostics.append(bracketed_pointer(token))
            else:
                self.diagnostics.append(unexpected(token, previous, expected))
        if self._accepts(END) or not any(map(_is_open_brace, self.state.value_stack)):
            return self._skip_outside(at)
        resume = self._skip(at, self._unwind())
        # An unchanged position is progress only if the token there can now be taken.
        return resume + 1 if resume == at and repeated else resume

    def _skip_outside(self, at: int) -> int:
        """Goes on from the brace of `enclave {`, for an error that is not inside it."""
        if self._accepts(END):
            return len(self.tokens)
        self._insert("enclave", self.tokens[at].span)
        texts = [token.text for token in self.tokens[at:]]
        opening = texts.index("enclave") if "enclave" in texts else 0
        return at + (texts.index("{", opening) if "{" in texts[opening:] else len(texts))

    def _unwind(self) -> int:
        """Drops the unfinished item for an ERROR. Returns how many braces it had left open."""
        opened = 0
        while not self._insert("ERROR", self.end):
            self.state.state_stack.pop()
            value = self.state.value_stack.pop()
            if isinstance(value, Token):
                opened += {"{": 1, "}": -1}.get(value.text, 0)
                self.skipped_names.add(value.text)
                if opened < 0:  # a finished block that lacks only its semicolon
                    self._restore(value)
                    return 0
        return opened

    def _restore(self, brace: Token) -> None:
        self.state.feed_token(brace)
        self._insert(";", brace.span.end)

    def _skip(self, at: int, opened: int) -> int:
        """The position after the item's semicolon, or of the brace that closes its block."""
        for position in range(at, len(self.tokens)):
            text = self.tokens[position].text
            self.skipped_names.add(text)
            if text == "{":
                opened += 1
            elif text == "}":
                if not opened:
                    return position
                opened -= 1
                following = self.tokens[position + 1 : position + 2]
                if not opened and following and following[0].text not in (";", "else"):
                    return position + 1
            elif not opened and text == ";":
                return position + 1
            elif not opened and text == "public" and position > at and self._starts_line(position):
                return position
        self.last_error = len(self.tokens)
        return len(self.tokens)

    def _starts_line(self, at: int) -> bool:
        return self.tokens[at - 1].span.line != self.tokens[at].span.line

    def _finish(self) -> tuple[Span, tuple[tree.Item, ...]]:
        """Closes whatever is still open, so that a half-written file has a tree too."""
        end = Token(END, "", self.end)
        if not self._accepts(END) and self.last_error < len(self.tokens):
            inside = any(map(_is_open_brace, self.state.value_stack))
            if self._accepts(self.terminals[";"]):
                self.diagnostics.append(missing_semicolon(self.end, end))
            elif not self.diagnostics or (inside and self.tokens[self.last_error].text != "/*"):
                self.diagnostics.append(unexpected(end, None, self._expected()))
        while not self._accepts(END):
            if not any(self._insert(text, self.end) for text in ("}", ";", "enclave", "{")):
                self._unwind()
        result: tuple[Span, tuple[tree.Item, ...]] = self.state.feed_token(end, True)
        return result


def _is_open_brace(value: object) -> bool:
    return isinstance(value, Token) and value.text == "{"


def _check_nesting(tokens: list[Token]) -> None:
    depth = 0
    for token in tokens:
        if token.text in _NESTING:
            depth += _NESTING[token.text]
            if depth > MAX_NESTING:
                message = f"brackets are nested more than {MAX_NESTING} deep"
                raise Problem(Code.LIMIT_EXCEEDED, message, token.span)
