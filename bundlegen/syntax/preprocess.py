"""Runs the system's C preprocessor, and finds where each token of its output was written."""

import os
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from bundlegen.diagnostics import Code, Diagnostic, Problem, Span, error
from bundlegen.diagnostics.source import MAX_FILE_BYTES, read_source
from bundlegen.syntax.compiler import compiler_command, run_compiler
from bundlegen.syntax.lexer import SYSTEM_MACROS, Token, tokenize

_STDIN = "<stdin>"
_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)\n', re.MULTILINE)
_COMPLAINT = re.compile(r"^(.+?):(\d+):(?:(\d+):)? (?:fatal )?error: (.*)", re.MULTILINE)
_LONGEST_ALIGNMENT = 1000  # tokens in a line; aligning is quadratic


def preprocess(
    text: str, path: str, tokens: list[Token], defines: Sequence[str], include_dirs: Sequence[str]
) -> tuple[list[Token] | None, list[str], list[Diagnostic]]:
    """The tokens after preprocessing (None on failure), the files included, and any errors."""
    start = next((token.span for token in tokens if token.text == "#"), Span(path, 1, 1, 1, 1))
    command = [*compiler_command(defines, include_dirs, start), "-E"]
    folder = os.path.dirname(path)
    done = run_compiler(command, text.replace("\xa0", " "), folder)

    def locate(name: str) -> str:
        return path if name == _STDIN else os.path.normpath(os.path.join(folder, name))

    if done.exhausted:
        raise Problem(
            Code.LIMIT_EXCEEDED,
            "preprocessing this file takes too much time or space",
            start,
            help=f"the result may have at most {MAX_FILE_BYTES >> 20} MB; look for a runaway macro",
        )
    if not done.succeeded:
        errors = [
            error(Code.PREPROCESSOR_FAILED, message, span, help=_way_out(message))
            for name, line, column, message in _COMPLAINT.findall(done.errors)
            for span in [_point(locate(name), int(line), int(column or 1))]
        ]
        message = f"the C preprocessor failed: {done.errors.strip()}"
        return None, [], errors or [error(Code.PREPROCESSOR_FAILED, message, start)]

    written = {path: _by_line(tokens)}
    included: dict[str, None] = {}
    result: list[Token] = []
    for name, line, entered, stretch in _stretches(done.output):
        file = locate(name)
        if entered and not name.startswith("<") and not name.endswith("/stdc-predef.h"):
            included[file] = None
        for number, produced in _by_line(tokenize(stretch, file, line)[0]).items():
            if file not in written:
                written[file] = _written_tokens(file)
            result += _align(produced, written[file].get(number, []))
    return result, list(included), []


def _point(file: str, line: int, column: int) -> Span:
    return Span(file, line, column, line, column + 1)


def _way_out(message: str) -> str:
    if "No such file" in message or "not found" in message:
        return "`#include` looks beside this file, then in each folder given with -I"
    return ""


def _stretches(output: str) -> Iterator[tuple[str, int, bool, str]]:
    """Each run of output lines: its file, its first line, whether it opens the file, its text."""
    parts = _MARKER.split(output)
    for line, name, flags, text in zip(*(parts[i::4] for i in (1, 2, 3, 4)), strict=True):
        yield re.sub(r"\\(.)", r"\1", name), int(line), "1" in flags, text


def _by_line(tokens: list[Token]) -> dict[int, list[Token]]:
    return {line: list(group) for line, group in groupby(tokens, lambda token: token.span.line)}


def _written_tokens(path: str) -> dict[int, list[Token]]:
    try:
        return _by_line(tokenize(read_source(path), path)[0])
    except (OSError, ValueError):  # `#line` can name any file
        return {}


def _align(produced: list[Token], written: list[Token]) -> list[Token]:
    """Gives one line's tokens their written places; what a macro made gets the macro's."""
    new, old = [token.text for token in produced], [token.text for token in written]
    if new == old:
        return written
    if not old or len(new) + len(old) > _LONGEST_ALIGNMENT:
        return produced
    aligned: list[Token] = []
    for action, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        # Such a name is kept, so that the model can say what is wrong with it.
        is_system_macro = new[k:m] == ["1"] and " ".join(old[i:j]) in SYSTEM_MACROS
        if action == "equal" or is_system_macro:
            aligned += written[i:j]
        else:
            last = written[max(j - 1, 0)].span
            span = written[i].span.to(last) if i < j else last
            aligned += [token._replace(span=span) for token in produced[k:m]]
    return aligned
