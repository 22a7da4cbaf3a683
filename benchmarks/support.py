"""What the benchmarks share. Each prints its figures as lines of JSON."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUNDLEGEN = Path(sys.executable).with_name("bundlegen")
SDK = os.environ.get("SGX_SDK", "")
MODELLED_DELAY_NS = 4000
IS_QUICK = "--quick" in sys.argv


def figure(name: str, unit: str, median: float | None, **more: float) -> None:
    """A median of None stands for a state of the machine that was not seen."""
    print(json.dumps({"name": name, "unit": unit, "median": median, **more}), flush=True)


def run(*command: str | Path, cwd: Path | None = None) -> str:
    """Its output. On the simulator, transitions have the modelled delay."""
    environment = {"BUNDLEGEN_SIM_DELAY_NS": str(MODELLED_DELAY_NS), **os.environ}
    return subprocess.run(
        command, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def build(folder: str, variant: str = "") -> Path:
    """Builds a project of the checkout, and gives the folder of the result."""
    target = ROOT / "build/bench" / ("sdk" if SDK else "simulator") / Path(folder).name / variant
    settings = [f"BUILD={target}", f"BUNDLEGEN={BUNDLEGEN}", f"VARIANT={variant}"]
    run("make", "-j2", "-C", ROOT / folder, *settings)
    return target
