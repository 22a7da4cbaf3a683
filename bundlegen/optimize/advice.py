"""What is left for the user to do: to allow further marks, and to change the build for good."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from bundlegen.edit.diff import shown_path
from bundlegen.optimize.build import Enclave
from bundlegen.optimize.proposals import loaded_edl
from bundlegen.optimize.results import Offer
from bundlegen.profile.analysis import analyse
from bundlegen.profile.declarations import declarations_of
from bundlegen.profile.settings import ASSUMED_TRANSITION_NS, ReportSettings

_ASSIGNMENT = re.compile(rb"(?m)^[ \t]*(?:export )?SGX_EDGER8R[ \t]*[:?]?=")


def offers(enclaves: Sequence[Enclave], trace: str, allowed: Collection[str]) -> list[Offer]:
    interfaces = [declarations_of(loaded_edl(enclave)[1]) for enclave in enclaves]
    report = analyse(trace, interfaces, ReportSettings(transition_ns=ASSUMED_TRANSITION_NS))
    functions = {function.name: function for function in report.functions}
    found = []
    for advice in (each for each in report.advice if each.kind in ("defer", "memoize")):
        function = functions[advice.calls[0]]
        saved = function.count if advice.kind == "defer" else function.evidence.repeats.same_results
        if function.callee.function not in allowed:
            found.append(Offer(function.callee.function, advice.kind, saved))
    return sorted(found, key=lambda offer: -offer.crossings)


def build_changes(enclaves: Sequence[Enclave]) -> list[str]:
    files = ", ".join(shown_path(each.edl) for each in enclaves if each.has_intels_generator)
    if not files:
        return []
    change = (
        f"Intel's sgx_edger8r cannot read the marks, so bundlegen must take its place for {files}."
    )
    if makefiles := _makefiles_that_name_it():
        where = ", ".join(makefiles)
        return [f"{change} Set SGX_EDGER8R to bundlegen's full path in {where}, or give make that."]
    return [f"{change} It takes the same arguments."]


def _makefiles_that_name_it() -> list[str]:
    found: list[str] = []
    for folder, subfolders, names in os.walk("."):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        makefiles = (Path(folder, n) for n in sorted(names) if n == "Makefile" or n.endswith(".mk"))
        found += (str(p) for p in makefiles if p.is_file() and _ASSIGNMENT.search(p.read_bytes()))
    return found[:3]
