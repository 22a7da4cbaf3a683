"""The interface's part of the generated files, so that each change to it is a diff to review.

`UPDATE_GOLDEN=1 pytest tests/golden` writes them again.
"""

import os
import re
from pathlib import Path

import pytest
from harness import BUNDLEGEN, run_tool

HERE = Path(__file__).parent
NAMES = sorted(path.stem for path in HERE.glob("*/*.edl"))


def without_runtime(text):
    """Less each part whose marker names a file of the runtime, and what changes with it."""
    parts = re.split(r"(?m)^(?=/\* ---- .* ---- \*/$)", text)
    text = "".join(part for part in parts if not re.match(r"/\* ---- \S+\.[ch] ", part))
    text = re.sub(r"(?s)(?<=modules of the runtime:\n).*?(?= \*/)", " *   ...\n", text)
    text = re.sub(r'(?m)^#line \d+ (?="\w+_[tu]\.c")', "#line ... ", text)
    return re.sub(r"(?m)(BUNDLEGEN_RUNTIME (!= )?)0x\w+$", r"\1...", text)


@pytest.mark.parametrize("name", NAMES)
def test_the_output_is_as_checked_in(name, tmp_path):
    folder = HERE / name
    (tmp_path / f"{name}.edl").write_text((folder / f"{name}.edl").read_text())
    run_tool(BUNDLEGEN, "generate", "--bridges", "builtin", f"{name}.edl", cwd=tmp_path)
    for file in (f"{name}_{side}.{extension}" for side in "tu" for extension in "hc"):
        found, golden = without_runtime((tmp_path / file).read_text()), folder / f"{file}.golden"
        if os.environ.get("UPDATE_GOLDEN"):
            golden.write_text(found)
        assert found == golden.read_text()
