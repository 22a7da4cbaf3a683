"""What a run of a program gave, and whether that differs from what unchanged runs give."""

import os
import re
import signal
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Literal

from bundlegen.diagnostics.wording import counted
from bundlegen.verify import NoVerdict
from bundlegen.verify.noise import MASK, Noise
from bundlegen.verify.replay import FileInput
from bundlegen.verify.running import MOST_OUTPUT_BYTES, Command, Output, Run, run

_Stream = Literal["stdout", "stderr"]
_STREAMS: tuple[_Stream, ...] = ("stdout", "stderr")
_STALE_WARNING = re.compile(r"bundlegen: the cache of `\w+` held a stale entry: .*\n")
_SHOWN_CHARACTERS = 160
_SHOWN_MASKED_LINES = 5
_HANG_ADVICE = (
    "; raise --timeout if it needs longer, and redirect the output of any process that it leaves "
    "running"
)


@dataclass(frozen=True)
class Outcome:
    run: Run
    check: Run | None = None  # of the command that judges the run, if there is one


@dataclass(frozen=True)
class Difference:
    part: Literal["hang", "crash", "status", "check", "stdout", "stderr", "order"]
    expected: str
    actual: str

    def __str__(self) -> str:
        if self.part in ("hang", "crash", "status"):
            return f"{self.actual}, instead of {self.expected}"
        subject = {"check": "the check", "order": "the order of lines"}.get(self.part, self.part)
        return f"{subject}: {self.actual}, instead of {self.expected}"


def observe(command: Command, check: Command | None, timeout: float) -> Outcome:
    """Runs the command, and then the check, which gets the command's output."""
    # The work may be a child's, and output that is cut off would hide a fault or feign one.
    result = run(command, timeout, awaits_children=True)
    if check is None or result.status is None:
        return Outcome(result)
    with tempfile.TemporaryDirectory(prefix="bundlegen-") as folder:
        stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
        stdout.write_bytes(result.stdout.data)
        stderr.write_bytes(result.stderr.data)
        env = {
            **check.env,
            "BUNDLEGEN_STDOUT": os.fspath(stdout),
            "BUNDLEGEN_STDERR": os.fspath(stderr),
            "BUNDLEGEN_STATUS": str(result.status if result.status >= 0 else 128 - result.status),
        }
        with stdout.open("rb") as file:
            check = replace(check, env=env, stdin=FileInput(file.fileno()))
            return Outcome(result, run(check, timeout))


class Baseline:
    """The outcome of the unchanged program. Each further unchanged run shows more of its noise."""

    def __init__(self, first: Outcome) -> None:
        self.outcomes: list[Outcome] = []
        self.ignores_order = False
        self.add(first)

    def add(self, outcome: Outcome) -> None:
        """Raises NoVerdict if the run failed, or differs from the others by more than noise."""
        _require_success(outcome)
        self.outcomes.append(outcome)
        streams = () if outcome.check else _STREAMS
        self._noise = {
            stream: Noise([_text(getattr(each.run, stream)) for each in self.outcomes])
            for stream in streams
        }
        self._lines = {stream: self._masked(self.outcomes[0], stream) for stream in streams}
        for difference in filter(None, map(self.difference, self.outcomes[1:])):
            if difference.part != "order":
                raise NoVerdict(
                    f"the outcome is not repeatable: one unchanged run gave {difference}\n"
                    "Give --check a command whose exit status says whether a run was right."
                )
            self.ignores_order = True

    def difference(self, outcome: Outcome) -> Difference | None:
        first, status = self.outcomes[0], outcome.run.status
        if status is None or status < 0 or (not first.check and status != first.run.status):
            part: Literal["hang", "crash", "status"] = "status"
            if status is None or status < 0:
                part = "hang" if status is None else "crash"
            return Difference(part, ending(first.run), ending(outcome.run))
        if first.check and outcome.check:
            if outcome.check.status == first.check.status:
                return None
            return Difference("check", ending(first.check), ending(outcome.check))
        reordered = None
        for stream, expected in self._lines.items():
            if getattr(outcome.run, stream) == getattr(first.run, stream):
                continue
            actual = self._masked(outcome, stream)
            if Counter(actual) != Counter(expected):
                return Difference(stream, *_shown(_only(expected, actual), _only(actual, expected)))
            if actual != expected and not self.ignores_order:
                pair = next(p for p in zip(expected, actual, strict=True) if p[0] != p[1])
                reordered = Difference("order", *_shown(*pair))
        return reordered

    def caveats(self) -> list[str]:
        """What the user should know of how outcomes are compared."""
        first = self.outcomes[0]
        masked = self.masked_lines()
        notes = [f"compared in part: {line}" for line in masked[:_SHOWN_MASKED_LINES]]
        if len(masked) > _SHOWN_MASKED_LINES:
            notes.append(
                f"compared in part: {counted(len(masked) - _SHOWN_MASKED_LINES, 'more line')}"
            )
        if self.ignores_order:
            notes.append("the order of lines varies, and was not compared")
        if first.run.status and not first.check:
            notes.append(f"the program gives exit status {first.run.status} even when unchanged")
        if not (first.check or first.run.stdout.data or first.run.stderr.data):
            notes.append("the program prints nothing, so only its exit status was compared")
        if first.check and (first.run.stdout.rest_digest or first.run.stderr.rest_digest):
            notes.append(f"the check saw only the first {MOST_OUTPUT_BYTES >> 20} MB of the output")
        return notes

    def masked_lines(self) -> list[str]:
        """The lines in which a figure is not compared, each once."""
        masks = (MASK, "<time>", "<address>")
        lines = (line for lines in self._lines.values() for line in lines)
        masked = (line[:_SHOWN_CHARACTERS] for line in lines if any(m in line for m in masks))
        return list(dict.fromkeys(masked))

    def _masked(self, outcome: Outcome, stream: _Stream) -> list[str]:
        output: Output = getattr(outcome.run, stream)
        lines = self._noise[stream].masked(_text(output))
        if output.rest_digest:
            lines.append(f"(past {MOST_OUTPUT_BYTES >> 20} MB: SHA-256 {output.rest_digest})")
        return lines


def ending(result: Run) -> str:
    if result.status is None:
        return f"no end within {result.wall_seconds:.1f} s"
    if result.status >= 0:
        return f"exit status {result.status}"
    return f"signal {-result.status} ({signal.strsignal(-result.status)})"


def last_words(result: Run) -> str:
    """The last line of standard error, to end a message with."""
    lines = _text(result.stderr).strip().splitlines()
    return f"\nIt said: {lines[-1][:_SHOWN_CHARACTERS]}" if lines else ""


def _require_success(outcome: Outcome) -> None:
    """Any change would look harmless beside a run that fails already."""
    result, check = outcome.run, outcome.check
    if result.status is None or result.status < 0:
        advice = _HANG_ADVICE if result.status is None else ""
        raise NoVerdict(f"an unchanged run gave {ending(result)}{advice}{last_words(result)}")
    if check and check.status != 0:
        raise NoVerdict(f"--check fails on an unchanged run: {ending(check)}{last_words(check)}")


def _text(output: Output) -> str:
    return _STALE_WARNING.sub("", output.data.decode(errors="surrogateescape"))


def _only(lines: Sequence[str], others: Sequence[str]) -> str | None:
    """The first line that occurs more often in `lines` than in `others`."""
    return next(iter(Counter(lines) - Counter(others)), None)


def _shown(expected: str | None, actual: str | None) -> tuple[str, str]:
    """Both lines in quotes. Long ones are cut to where they part."""
    pairs = zip(expected or "", actual or "", strict=False)
    common = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    start = common - 20 if common > _SHOWN_CHARACTERS - 20 else 0

    def quoted(line: str | None) -> str:
        if line is None:
            return "no such line"
        end = start + _SHOWN_CHARACTERS
        return repr(("..." if start else "") + line[start:end] + ("..." if line[end:] else ""))

    return quoted(expected), quoted(actual)
