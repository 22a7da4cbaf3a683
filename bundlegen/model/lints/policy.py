"""Which warnings are shown, and which count as errors."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from bundlegen.diagnostics import Code, Diagnostic, Severity, suggestion

WARNINGS = frozenset(code for code in Code if code.value.startswith("W"))
LINTS = frozenset(code for code in WARNINGS if code.value.startswith("W1"))
DEFAULT = WARNINGS - {Code.USER_CHECK, Code.UNBOUNDED_OCALL_BUFFER}
# A right program can have these, and -Werror must not break it. They are errors only by name.
_ADVISORY = frozenset(
    {Code.TCS_CONFIGURATION, Code.GENERATOR_REPLACED, Code.UNBOUNDED_OCALL_BUFFER}
    | {Code.UNSIZED_BYTE_POINTER, Code.UNUSED_LENGTH, Code.UNEVEN_SIZE}
)


def warning_named(name: str) -> Code:
    """Takes a name or a code. Raises ValueError, with advice, for anything else."""
    for code in WARNINGS:
        if name.replace("_", "-") in (code.slug, code.value):
            return code
    known = sorted(code.slug for code in WARNINGS)
    advice = suggestion(name, known, f"there are {', '.join(known)}")
    raise ValueError(f"no warning is called `{name}`; {advice}")


class Policy:
    """The outcome of -W switches, each given without its `-W`. A later one wins."""

    def __init__(self, switches: Iterable[str] = (), quiet: bool = False) -> None:
        switches = list(switches)
        # Whoever passes -Werror wants something checked.
        asked = not quiet or "error" in switches
        self._shown = set(DEFAULT if asked else WARNINGS - LINTS)
        self._fatal: set[Code] = set()
        for switch in switches:
            self._switch(switch)

    def _switch(self, switch: str) -> None:
        word, equals, name = switch.removeprefix("no-").partition("=")
        if word == "error":
            codes = _group(name) if equals else WARNINGS
            if len(codes) > 1 and not switch.startswith("no-"):
                codes -= _ADVISORY
            targets = [self._fatal]
            if equals and not switch.startswith("no-"):
                targets.append(self._shown)
        else:
            codes, targets = _group(switch.removeprefix("no-")), [self._shown]
        for target in targets:
            if switch.startswith("no-"):
                target -= codes
            else:
                target |= codes

    @property
    def wants_lints(self) -> bool:
        return bool(self._shown & LINTS)

    def apply(self, diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
        for found in diagnostics:
            if found.severity is Severity.ERROR or found.code not in WARNINGS:
                yield found
            elif found.code in self._shown:
                fatal = found.code in self._fatal
                yield replace(found, severity=Severity.ERROR) if fatal else found


def _group(name: str) -> frozenset[Code]:
    return {"all": WARNINGS, "default": DEFAULT}.get(name) or frozenset({warning_named(name)})
