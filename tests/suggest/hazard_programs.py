"""The programs in hazards/, and what their comments expect of `suggest`.

Each folder is one program, together with main.c. A comment is on the line that it is about:

    // refused CHECK: PRECONDITION   the hint has no fix, and the refusal blames this line
    // dropped CHECK: PRECONDITION   the same, but the refusal leaves no hint to show it
    // fixed CHECK                   a near miss, whose fix starts here
    // no hint                       nothing in the function gets a hint

A program is examined by the checks that its comments name, since a fix may hide another's refusal.
A function gets no fix that its comments do not name. Those of the host that take `int n` are run,
before and after the fixes of all checks. Where a check needs a trace, it is of those runs.
"""

import functools
import importlib
import pkgutil
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import BUNDLEGEN, build, run_tool
from harness.platforms import Simulator
from suggesting import require_clang

from bundlegen.model.options import Options
from bundlegen.suggest import checks
from bundlegen.suggest.api import analyse, commands_from_flags
from bundlegen.suggest.checks.preconditions import first_refusal
from bundlegen.suggest.frontend.reader import Reader

HAZARDS = Path(__file__).with_name("hazards")
PROGRAMS = sorted(path.parent.name for path in HAZARDS.glob("*/test.edl"))

_MODULES = {
    item.name: importlib.import_module(f"{checks.__name__}.{item.name}")
    for item in pkgutil.iter_modules(checks.__path__)
}
CHECKS = {name: module for name, module in _MODULES.items() if hasattr(module, "PRECONDITIONS")}

_HEADING = re.compile(r"\w.*[ :](\w+)\(.*\)")
_COMMENT = re.compile(r"// (refused|dropped|fixed|no hint)(?: (\w+))?(?:: ([\w-]+))?$")


class Outcome(NamedTuple):
    function: str
    verdict: str
    check: str | None
    precondition: str | None
    file: str
    line: int


def sources_of(folder):
    return sorted(folder.glob("*.c*"))


def runs_of(program):
    hosts = (path for path in sources_of(HAZARDS / program) if path.stem != "enclave")
    return [
        name for path in hosts for name in re.findall(r"(?m)^void (\w+)\(int n\)", path.read_text())
    ]


def built(folder, target):
    return build(
        target,
        edl=folder / "test.edl",
        enclave=next(folder.glob("enclave.*")),
        host=[HAZARDS / "main.c"]
        + [path for path in sources_of(folder) if path.stem not in ("enclave", "main")],
        cflags=["-O0", "-Werror=misleading-indentation"],
        ldflags=["-rdynamic", "-ldl"],
    )


def _expected(program):
    for path in sources_of(HAZARDS / program):
        function = None
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if heading := _HEADING.fullmatch(line):
                function = heading[1]
            if comment := _COMMENT.search(line):
                yield Outcome(function, *comment.groups(), path.name, number)


EXPECTED = {program: list(_expected(program)) for program in PROGRAMS}


def _outcome(function, verdict, check, refusal, span=None):
    span = refusal.span if refusal else span
    name = re.sub(r"<.*", "", function).split("::")[-1]
    precondition = refusal and refusal.precondition
    return Outcome(name, verdict, check, precondition, Path(span.file).name, span.line)


def _check_of(hint):
    if hint.kind == "split":
        return "batch" if hint.message.startswith("the loop") else "merge"
    return "merge" if hint.kind == "branch" else hint.kind


_units = {}
_scratch = tempfile.TemporaryDirectory(prefix="hazard-traces-")


@functools.cache
def trace_of(program):
    """None unless its comments name a check that needs one."""
    if {"lazy", "prefetch"}.isdisjoint(item.check for item in EXPECTED[program]):
        return None
    folder = Path(_scratch.name) / program
    app, trace = built(HAZARDS / program, folder), str(folder / "run.db")
    each_run = 'app=$1 enclave=$2; shift 2; for name; do "$app" "$enclave" "$name" 3; done'
    command = ["sh", "-ec", each_run, "sh", app.path, app.enclaves["test"], *runs_of(program)]
    edl = ["--edl", HAZARDS / program / "test.edl", "--search-path", Simulator.include]
    run_tool(BUNDLEGEN, "trace", "-o", trace, *edl, "--", *command)
    return trace


def examine(program, compile_fixes=False):
    """The hints, and the outcomes. It runs in this process, to see the refusals that drop hints."""
    require_clang()
    folder, outcomes, read, trace = HAZARDS / program, set(), Reader.read, trace_of(program)

    def watching(check, preconditions, candidate, function, edl):
        verdict = first_refusal(preconditions, candidate, function, edl)
        if verdict and verdict.drops_hint:
            outcomes.add(_outcome(function.definition.name, "dropped", check, verdict.refusal))
        return verdict

    def read_once(reader, sources):
        if program not in _units:
            _units[program] = list(read(reader, sources))
        return _units[program]

    with pytest.MonkeyPatch.context() as patch:
        for name, module in CHECKS.items():
            patch.setattr(module, "first_refusal", functools.partial(watching, name))
            if name not in {item.check for item in EXPECTED[program]}:
                patch.setattr(module, "find", lambda *_: ())
        if trace:
            patch.setattr(CHECKS["memoize"], "find_across", lambda *_: ())
        if not compile_fixes:
            patch.setattr(Reader, "read", read_once)
        analysis = analyse(
            str(folder / "test.edl"),
            commands_from_flags([HAZARDS / "main.c", *sources_of(folder)], [f"-I{HAZARDS}"]),
            Options(search_path=(str(Simulator.include),)),
            trace=trace,
            compile_fixes=compile_fixes,
        )
    assert (analysis.failures, analysis.notes) == ((), ())
    for hint in analysis.hints:
        verdict = "fixed" if hint.fixable else "refused"
        outcomes.add(_outcome(hint.function, verdict, _check_of(hint), hint.refusal, hint.span))
    return analysis.hints, outcomes


examined = functools.cache(lambda program: examine(program, compile_fixes=True))


def assert_as_expected(program, function, outcomes):
    expected = {item for item in EXPECTED[program] if item.function == function}
    found = {item for item in outcomes if item.function == function}
    # A run is also tried from its later calls, so further drops mean nothing.
    found = {item for item in found if item.verdict != "dropped" or item in expected}
    wanted = {item for item in expected if item.verdict != "no hint"}
    assert found == wanted, f"found {found}, wanted {wanted}"
