"""What the tests of `bundlegen suggest` share."""

import json
import re
import subprocess
from pathlib import Path

from harness import BUNDLEGEN, missing
from harness.platforms import Simulator

from bundlegen.cli import main
from bundlegen.suggest.frontend.toolchain import INSTALL, find_toolchain
from bundlegen.suggest.results import SuggestError

STORE = Path(__file__).with_name("store")


def require_clang():
    try:
        find_toolchain()
    except SuggestError:
        missing(f"clang's development files ({INSTALL})")


def suggest(folder, *arguments, status=0, env=None):
    """On the folder's one EDL file and all of its sources, unless the arguments name some."""
    require_clang()
    words = [str(argument) for argument in arguments]
    if "-p" not in words and not any(word.endswith((".c", ".cpp")) for word in words):
        words[:0] = sorted(p.name for p in folder.iterdir() if p.suffix in (".c", ".cpp"))
    if "--edl" not in words:
        words[:0] = ["--edl", next(folder.glob("*.edl")).name]
    command = [BUNDLEGEN, "suggest", *words]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", env=env, timeout=900
    )
    assert done.returncode == status, done.stderr
    assert "internal fault" not in done.stderr
    return done


def hints(folder, *arguments):
    return json.loads(suggest(folder, "--format", "json", *arguments).stdout)["hints"]


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def assert_draft_is_valid(edl, draft, folder):
    """Puts it into the EDL's text as a user would. That has a line for each declaration."""
    if draft.startswith("bundle "):
        # A bundle's draft leaves the marks of its callees to the user.
        for name in re.findall(r"(\w+)\(", draft.partition("{")[2]):
            edl = re.sub(rf"(?m)^ {{8}}(?=\w[^(]* {name}\()", r"\g<0>[bundle] ", edl)
        head, _, tail = edl.rpartition("};")
        edl = f"{head}{draft}\n}};{tail}"
    else:
        for declaration in draft.splitlines():
            name = re.search(r"(\w+)\(", re.sub(r"^\[.*?\] ", "", declaration))[1]
            edl, count = re.subn(rf"(?m)^.*\w {name}\(.*", declaration, edl)
            assert count == 1, draft
    (folder / "draft.edl").write_text(edl)
    assert main(["check", f"--search-path={Simulator.include}", str(folder / "draft.edl")]) == 0, (
        draft
    )
