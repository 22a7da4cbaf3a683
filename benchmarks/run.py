"""Runs the benchmarks, prints their figures, and writes JSON and charts. Use a quiet machine."""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from charts import draw
from support import MODELLED_DELAY_NS, ROOT, SDK

SUITES = (
    "crossings",
    "without_workers",
    "applications",
    "compiler",
    "tracing",
    "suggest",
    "editor",
)


def platform() -> str:
    if SDK:
        mode = "hardware" if os.environ.get("SGX_MODE") == "HW" else "simulation"
        return f"Intel's SDK in {mode} mode"
    delay = os.environ.get("BUNDLEGEN_SIM_DELAY_NS", MODELLED_DELAY_NS)
    return f"bundlegen's simulator, with a modelled delay of {delay} ns a transition"


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} CPUs, {model[1] if model else 'of unknown make'}"


def line_for(figure: dict[str, Any]) -> str:
    value = figure["median"]
    if value is None:
        return f"{figure['name']:<78}    not seen in this state"
    digits = 0 if value >= 100 else 2 if value >= 0.1 else 3
    text = f"{figure['name']:<78}{value:>12,.{digits}f} {figure['unit']}"
    if "at_most" in figure:
        verdict = "ok" if value <= figure["at_most"] else "MISSED"
        return f"{text}  (at most {figure['at_most']}: {verdict})"
    details = (
        f"{key} {figure[key]:,.2f}" for key in figure if key not in ("name", "unit", "median")
    )
    return "  ".join([text, *details])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--quick", action="store_true", help="only see that they run")
    args = parser.parse_args()
    print(f"On {platform()}; {machine()}.")
    figures, failed = [], []
    for suite in args.suites or SUITES:
        command = [sys.executable, str(ROOT / "benchmarks" / f"{suite}.py")]
        if args.quick:
            command.append("--quick")
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
        found = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        print(f"\n{suite}", *map(line_for, found), sep="\n", flush=True)
        figures += found
        if done.returncode:
            failed.append(suite)
    folder = ROOT / "build/bench" / ("sdk" if SDK else "simulator")
    folder.mkdir(parents=True, exist_ok=True)
    results = {"platform": platform(), "machine": machine(), "figures": figures}
    (folder / "results.json").write_text(json.dumps(results, indent=1))
    draw(figures, platform(), folder)
    print(f"\nThe figures and charts are in {folder}.")
    if failed:
        print(f"error: {', '.join(failed)} failed", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
