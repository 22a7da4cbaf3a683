"""A verdict as text and as JSON."""

from dataclasses import asdict

from bundlegen.diagnostics.wording import counted, printable
from bundlegen.verify.marks import GRAPHS, Function, Use
from bundlegen.verify.verification import Fault, Verdict

_HEADINGS = {
    "unreached": "not verified, never reached",
    "no_worker": "not verified, never ran on a worker",
    "no_hit": "not verified, never had a hit",
    "no_defer": "not verified, never waited in a queue",
}


def summary(verdict: Verdict) -> str:
    return "fault" if verdict.faults else "none" if verdict.unconfirmed else "clean"


def as_json(verdict: Verdict) -> dict[str, object]:
    return {
        "verdict": summary(verdict),
        "faults": [_fault_as_json(verdict, fault) for fault in verdict.faults],
        **_coverage(verdict),
        "unconfirmed": asdict(verdict.unconfirmed) if verdict.unconfirmed else None,
        "notes": _notes(verdict),
        "runs": verdict.runs,
    }


def as_text(verdict: Verdict) -> str:
    lines = []
    for fault in verdict.faults:
        lines.append(f"fault: {_cause(fault)}")
        if fault.difference:
            lines.append(f"  {fault.difference}")
        lines += (f"  help: {_advice(verdict, fault, use)}" for use in fault.uses)
    coverage = _coverage(verdict)
    for key, heading in _HEADINGS.items():
        if coverage[key]:
            lines.append(f"{heading}: {', '.join(map(_title, coverage[key]))}")
    lines += (f"note: {note}" for note in _notes(verdict))
    lines.append(_conclusion(verdict, len(coverage["verified"])))
    return "".join(printable(line) + "\n" for line in lines)


def _fault_as_json(verdict: Verdict, fault: Fault) -> dict[str, object]:
    functions = [
        {
            "name": use.name,
            "kind": verdict.log.functions[use.name].kind,
            "cause": use.of if fault.difference else "stale",
            "mark": _mark(verdict, verdict.log.functions[use.name]),
            "advice": _advice(verdict, fault, use),
        }
        for use in fault.uses
    ]
    difference = asdict(fault.difference) if fault.difference else None
    return {"message": _cause(fault), "functions": functions, "difference": difference}


def _title(name: str) -> str:
    return "a graph" if name == GRAPHS else f"`{name}`"


def _cause(fault: Fault) -> str:
    if fault.difference is None:
        return f"the cache of {_title(fault.uses[0].name)} holds a stale entry"
    on_worker = "runs on a worker" + (" for some of its calls" if fault.is_mixed else "")
    effects = {
        "worker": on_worker,
        "hit": "is answered from its cache",
        "defer": "is deferred",
        "lazy": "waits as a lazy call",
    }
    causes = (f"{_title(use.name)} {effects[use.of]}" for use in fault.uses)
    return f"the outcome changes when {' and '.join(causes)}"


def _mark(verdict: Verdict, function: Function) -> str | None:
    """The mark that avoids all of the function's faults. Bundles and graphs take none."""
    if function.is_bundle or function.name == GRAPHS:
        return None
    at_fault = {use for fault in verdict.faults for use in fault.uses}
    is_direct = function.is_direct or Use(function.name, "worker") in at_fault
    keeps_cache = function.is_memoized and Use(function.name, "hit") not in at_fault
    stays_lazy = function.is_lazy and Use(function.name, "lazy") not in at_fault
    further = ", memoize" if keeps_cache else ", lazy" if stays_lazy else ""
    return f"[bundle{'(direct)' if is_direct else ''}{further}]"


def _advice(verdict: Verdict, fault: Fault, use: Use) -> str:
    name = _title(use.name)
    mark = _mark(verdict, verdict.log.functions[use.name])
    if mark is None:
        return (
            f"write [bundle(direct)] on the function that {name} calls and that depends on its "
            "thread; whatever contains a direct call is direct"
        )
    if use.of == "lazy":
        return f"drop `lazy`: write {mark} on {name}"
    if use.of == "worker":
        return f"write {mark} on {name}"
    if use.of == "defer":
        return (
            f"write {mark} on {name}, or call bundlegen_flush_deferred() where the enclave "
            "needs it to have run"
        )
    drop = f"drop `memoize`: write {mark} on {name}, and take it out of each `invalidates`"
    if fault.difference:
        return f"a hit skips something that the function does, so {drop}"
    if verdict.log.functions[use.name].kind == "ocall":
        return (
            f"add `invalidates({use.name})` to each ocall that changes its result, call "
            f"{use.name}_invalidate_all() in the enclave after any other change, or {drop}"
        )
    return f"add `invalidates({use.name})` to each function that changes its result, or {drop}"


def _coverage(verdict: Verdict) -> dict[str, list[str]]:
    log = verdict.log
    at_fault = {use.name for fault in verdict.faults for use in fault.uses}
    coverage: dict[str, list[str]] = {key: [] for key in ("verified", *_HEADINGS)}
    for name, function in log.functions.items():
        if name in at_fault:
            continue
        if name not in log.reached:
            coverage["unreached"].append(name)
        elif unused := [use for use in function.uses if use not in log.used]:
            for use in unused:
                coverage["no_defer" if use.of == "lazy" else f"no_{use.of}"].append(name)
        elif not verdict.unconfirmed:
            coverage["verified"].append(name)
    return coverage


def _notes(verdict: Verdict) -> list[str]:
    notes = verdict.baseline.caveats()
    if any(fault.difference and fault.difference.part == "hang" for fault in verdict.faults):
        notes.append("if the program is only slow with workers forced, raise --timeout")
    return notes


def _conclusion(verdict: Verdict, verified: int) -> str:
    runs = counted(verdict.runs, "run")
    found = f"{counted(len(verdict.faults), 'fault')} in {runs}."
    if verdict.unconfirmed:
        return (
            f"{found} No verdict on the rest, since a difference came too rarely to be traced "
            f"({verdict.unconfirmed}). Try a longer workload, or --check."
        )
    functions = f"{counted(verified, 'function')} verified."
    if verdict.faults:
        return f"{found} Without these marks the outcome is unchanged: {functions}"
    return f"The outcome is unchanged in {runs}: {functions}"
