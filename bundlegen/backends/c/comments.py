"""The comments that guide a reader through a generated file."""

import textwrap

from bundlegen.backends.c.layout import WIDTH
from bundlegen.backends.c.text import comment_lines
from bundlegen.edl.printer import print_bundle, print_declaration
from bundlegen.model.interface import Function, Side

TEXT_WIDTH = WIDTH - len(" * ")  # of a line inside a comment


def comment(text: str) -> str:
    """Any text, the user's too. A line that is too long goes on below, indented a little more."""
    lines = comment_lines(text)
    if len(lines) == 1 and len(f"/* {lines[0]} */") <= WIDTH:
        return f"/* {lines[0]} */"
    inside = (f" * {part}".rstrip() for line in lines for part in _wrapped(line))
    return "\n".join(["/*", *inside, " */"])


def marker(title: str) -> str:
    """Starts a part of the file, as the amalgamator starts each of the runtime's."""
    return comment(f"---- {title} ----")


def function_marker(function: Function) -> str:
    kind = "ecall" if function.side is Side.TRUSTED else "ocall"
    return marker(f"{'bundle' if function.body else kind} {function.name}")


def edl(function: Function) -> str:
    return comment(print_bundle(function) if function.body else print_declaration(function))


def _wrapped(line: str) -> list[str]:
    if len(line) <= TEXT_WIDTH:
        return [line]
    indent = " " * min(len(line) - len(line.lstrip()) + 4, TEXT_WIDTH // 2)
    return textwrap.wrap(line, TEXT_WIDTH, subsequent_indent=indent, break_on_hyphens=False)
