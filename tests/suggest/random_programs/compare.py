"""Build some programs, run them, fix them, and build and run them again."""

import json
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from harness import BUNDLEGEN, BuildError, run_tool
from harness.platforms import Simulator

from random_programs.flavours import flavour_of
from random_programs.project import build_project, read_project, seed_at, text_of, write_project

SECONDS_PER_RUN = 20
TRACED_RUNS = 4  # of each input, so that most calls count as frequent
NORMAL_ENDS = ("exit 0", "exit 3")  # some programs stop themselves with 3


@dataclass(frozen=True)
class Difference:
    kind: str
    scenarios: tuple[str, ...]  # of the program to blame, if there is one
    details: str


@dataclass
class Outcome:
    programs: list
    fixes: dict[int, set[str]] = field(default_factory=dict)  # kinds of hint, by seed
    differences: list[Difference] = field(default_factory=list)


def compare(programs, parent, sanitizer=None):
    """The programs must share a build. Its folder in `parent` stays only after a difference."""
    folder = Path(parent).resolve() / f"seeds-{programs[0].seed}-{programs[-1].seed}"
    shutil.rmtree(folder, ignore_errors=True)
    comparison = _Comparison(programs, folder, sanitizer)
    try:
        comparison.run()
    except BuildError as error:
        comparison.differ(f"{comparison.step} failed", _errors_in(str(error)))
    if not comparison.outcome.differences:
        shutil.rmtree(folder)
    return comparison.outcome


class _Comparison:
    def __init__(self, programs, folder, sanitizer):
        self.programs = {program.seed: program for program in programs}
        self.flavour = flavour_of(programs[0].seed)
        self.folder, self.sanitizer = folder, sanitizer
        self.outcome = Outcome(programs)
        self.step = ""
        self.original, self.fixed, self.trace = {}, {}, []

    def run(self):
        before, after = self.folder / "before", self.folder / "after"
        for folder in (before, after):
            write_project(folder, self.flavour, self.outcome.programs)
        self.original = read_project(after)
        self.step = "the build before --fix"
        old = build_project(before, self.folder / "before.build", self.sanitizer)

        if "traced" in self.flavour.features:
            self.step = "the trace"
            self.trace = ["--trace", self.record_trace(old, before)]

        self.step = "--fix"
        result = _fix(after, self.trace)
        self.fixed = read_project(after)
        self.read_hints(result)
        self.step = "the build after --fix"
        new = build_project(after, self.folder / "after.build", self.sanitizer)
        for program in self.programs.values():
            self.compare_runs(program, old, new)

        self.step = "the second --fix"
        self.check_second_fix(after)

    def record_trace(self, built, sources):
        path, script = self.folder / "run.db", self.folder / "runs.sh"
        runs = [f'"$1" {p.seed} {n}\n' for p in self.programs.values() for n in p.inputs]
        script.write_text("".join(runs * TRACED_RUNS) + "exit 0\n")
        edl = ["--edl", sources / "test.edl", "--search-path", Simulator.include]
        command = ["sh", script, built.path]
        run_tool(BUNDLEGEN, "trace", "-o", path, *edl, "--", *command, cwd=built.directory)
        return path

    def read_hints(self, result):
        for hint in result["hints"]:
            program = self.program_of(hint, self.original)
            if "would not compile" in (hint["reason"] or ""):
                self.differ("a fix would not compile", hint["reason"], program)
            if hint["fixable"] and program:
                self.outcome.fixes.setdefault(program.seed, set()).add(hint["kind"])

    def compare_runs(self, program, old, new):
        for n in program.inputs:
            wanted = _output(old, program, n, "auto")
            if not wanted.endswith(NORMAL_ENDS):
                self.differ("the program itself is faulty", f"n = {n}\n{wanted}", program)
                return
            for mode in program.modes:
                got = _output(new, program, n, mode)
                if got != wanted:
                    steady = _output(old, program, n, mode) == wanted
                    details = (
                        f"n = {n}, mode {mode}\n--- printed before\n{wanted}\n--- after\n{got}"
                    )
                    self.differ(
                        "output" if steady else "the program itself varies", details, program
                    )
                    return

    def check_second_fix(self, after):
        result = _fix(after, self.trace)
        again = read_project(after)
        if again == self.fixed:
            return
        # The folder should hold what was built and run.
        for name, text in self.fixed.items():
            (after / name).write_text(text)
        hint = next((hint for hint in result["hints"] if hint["fixable"]), None)
        details = f"{hint['file']}:{hint['line']}: {hint['message']}" if hint else "with no hint"
        program = hint and self.program_of(hint, self.fixed)
        self.differ("a second --fix changes more", details, program)

    def program_of(self, hint, files):
        return self.programs.get(seed_at(files.get(Path(hint["file"]).name, ""), hint["line"]))

    def differ(self, kind, details, program=None):
        which = f"seed {program.seed}" if program else "a whole build"
        lines = [f"=== {which}: {kind}", f"{self.folder} ({self.flavour})", details]
        if program:
            lines += ["--- text before", text_of(self.original, program.seed)]
            lines += ["--- text after", text_of(self.fixed, program.seed)]
        scenarios = (program.scenarios or ("no scenario",)) if program else ()
        self.outcome.differences.append(Difference(kind, scenarios, "\n".join(lines)))


def _fix(folder, trace):
    """A source that is not analysed gives a status of 1, and so a BuildError."""
    tool = os.environ.get("BUNDLEGEN_UNDER_TEST", BUNDLEGEN)
    options = ["--edl", "test.edl", "--search-path", Simulator.include, "-p", ".", "-j", "1"]
    printed = run_tool(tool, "suggest", *options, *trace, "--fix", "--format", "json", cwd=folder)
    return json.loads(printed)


def _output(built, program, n, mode):
    environment = {"BUNDLEGEN_MODE": mode, "ASAN_OPTIONS": "detect_leaks=0"}
    try:
        done = built.run(program.seed, n, env=environment, timeout=SECONDS_PER_RUN, check=False)
    except AssertionError:
        return "hung"
    return f"{done.stdout}{done.stderr}exit {done.returncode}"


def _errors_in(output):
    """The command and its errors, without the pages of warnings or hints around them."""
    command, *lines = output.splitlines()
    errors = [line for line in lines if "error" in line.lower()]
    return "\n".join([command, *errors[:10], "...", *lines[-5:]])
