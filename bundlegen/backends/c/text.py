"""Keeps the user's text as text, wherever it is written into C."""

import re


def c_string(content: bytes) -> str:
    # A question mark could start a trigraph.
    plain = re.compile(rb'[^ -~]|["\\?]')
    return '"' + plain.sub(lambda found: b"\\%03o" % found[0][0], content).decode() + '"'


def comment_lines(text: str) -> tuple[str, ...]:
    """Lines that cannot end, nest or continue the comment that holds them."""
    shown = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    safe = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", shown)
    return tuple(line.rstrip(" \\") for line in safe.split("\n")) if safe.strip() else ()
