"""Programs made of three files and of cases: see cases.h."""

import re
from pathlib import Path

from harness.program import build

MODES = ["switchless", "direct"]


def cases_in(folder, name):
    """Those of NAME_host.c, and of each *_cases.h that it includes."""
    text = (folder / f"{name}_host.c").read_text()
    text += "".join((folder / part).read_text() for part in re.findall(r"\w+_cases\.h", text))
    return re.findall(r"^CASE\((\w+)\)", text, re.MULTILINE)


def build_cases(tmp_path_factory, folder: Path, name, **options):
    """From NAME.edl, NAME_enclave.c and NAME_host.c."""
    return build(
        tmp_path_factory.mktemp(name),
        edl=folder / f"{name}.edl",
        enclave=folder / f"{name}_enclave.c",
        host=folder / f"{name}_host.c",
        **options,
    )


def run_case(program, case, mode="switchless", **options):
    return program.run(case, env={"BUNDLEGEN_MODE": mode, **options.pop("env", {})}, **options)
