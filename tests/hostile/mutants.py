"""Finds the checks in an enclave's C, and lets the variable MUTANT switch one of them off.

A check is the condition of a BUNDLEGEN_REQUIRE or BUNDLEGEN_REQUIRE_OR, or that of an `if` which
returns an error or NULL. Any other use of an error status is a check too, which gives success
when it is off. So a refusal with a status cannot be spelt in a way that escapes.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_ERROR = r"\b(?:SGX|BUNDLEGEN)_ERROR_[A-Z_]+\b"
_OPENING = re.compile(r"\b(if|BUNDLEGEN_REQUIRE|BUNDLEGEN_REQUIRE_OR) ?\(")
_REFUSAL = re.compile(rf"[\s\\{{]*return (?:{_ERROR}|NULL)\b")
_NOT_CODE = re.compile(
    r"""/\*[\s\S]*?\*/ | //.* | "(?:\\.|[^"\\\n])*" | ^\#line.*
    | ^\#define\ (?:BUNDLEGEN_(?:REQUIRE|ERROR_|PENDING))(?:.*\\\n)*.*""",
    re.MULTILINE | re.VERBOSE,
)
# Without a status, these would be refusals that nothing above finds.
_GUARD = re.compile(r"\b(?:__builtin_\w+_overflow|bundlegen_port_is_\w+)\(")

# A check reports each time that it takes effect, so a mutant need only run where that was.
_PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
static int is_off(int number)
{
    fprintf(stderr, "check %d\\n", number);
    return number == atoi(getenv("MUTANT"));
}
"""


class Check(NamedTuple):
    start: int  # of the text that a mutant replaces
    end: int
    whole_end: int  # of the check with its status
    mutated: str  # a format for that text and the check's number


def _code(text: str) -> str:
    return _NOT_CODE.sub(lambda match: re.sub(r".", " ", match[0]), text)


def _end_of_argument(code: str, at: int, ends: str) -> int:
    depth = 0
    while depth or code[at] not in ends:
        depth += (code[at] in "({") - (code[at] in ")}")
        at += 1
    return at


def _conditions(code: str) -> Iterator[Check]:
    for opening in _OPENING.finditer(code):
        start = opening.end()
        closing = _end_of_argument(code, start, ")")
        if opening[1] != "if":
            yield Check(start, _end_of_argument(code, start, ",)"), closing, "({}) || is_off({})")
        elif refusal := _REFUSAL.match(code, closing + 1):
            yield Check(start, closing, refusal.end(), "({}) && !is_off({})")


def checks_in(text: str) -> list[Check]:
    code = _code(text)
    conditions = list(_conditions(code))
    statuses = [
        Check(*status.span(), status.end(), "(is_off({1}) ? SGX_SUCCESS : {0})")
        for status in re.finditer(_ERROR, code)
        if not any(check.start <= status.start() < check.whole_end for check in conditions)
    ]
    return sorted(conditions + statuses)


def guards_outside_checks(text: str) -> list[str]:
    """The lines that test a range or an overflow where no mutant would switch that off."""
    code, checks = _code(text), checks_in(text)
    lines = []
    for guard in _GUARD.finditer(code):
        line = code[code.rfind("\n", 0, guard.start()) + 1 : code.index("\n", guard.start())]
        is_declared = line.startswith(("BUNDLEGEN_", "bundlegen_"))
        is_passed_on = line.lstrip().startswith(f"return {guard[0]}")
        is_checked = any(check.start <= guard.start() < check.end for check in checks)
        if not (is_declared or is_passed_on or is_checked):
            lines.append(line.strip())
    return lines


def with_mutants(text: str) -> tuple[str, dict[int, str]]:
    """The new text, and a description of each check by its number. Conditions still run."""
    pieces, descriptions, done = [_PRELUDE], {}, 0
    for number, check in enumerate(checks_in(text), 1):
        original = text[check.start : check.end]
        line = text.count("\n", 0, check.start) + 1
        descriptions[number] = f"line {line}: {' '.join(original.split())}"
        pieces += [text[done : check.start], check.mutated.format(original, number)]
        done = check.end
    return "".join(pieces) + text[done:], descriptions
