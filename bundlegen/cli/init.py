"""`bundlegen init`: a small working project."""

import argparse
import os
import shlex
import shutil
import sys
from pathlib import Path

from bundlegen.cli.common import report
from bundlegen.diagnostics import Code, Problem
from bundlegen.edit.files import write_all

_PROJECT = Path(__file__).with_name("project")
_RENAMED = {"Makefile.in": "Makefile", "gitignore.in": ".gitignore"}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="bundlegen init", description="Create a small project; `make run` builds and runs it."
    )
    parser.add_argument("directory", metavar="DIR", help="created if it is missing")
    directory = parser.parse_args(argv).directory
    files = {
        os.path.join(directory, _RENAMED.get(path.name, path.name)): path.read_bytes().replace(
            b"@BUNDLEGEN@", os.fsencode(_own_command())
        )
        for path in sorted(_PROJECT.iterdir())
    }
    try:
        if taken := next(filter(os.path.lexists, files), None):
            advice = "choose a new folder; nothing was written"
            raise Problem(Code.CANNOT_WRITE, f"{taken} exists already", None, help=advice)
        write_all(files)
    except Problem as problem:
        report([problem.diagnostic])
        return 1
    print(f"Created {directory}. Build and run it with: make -C {shlex.quote(directory)} run")
    return 0


def _own_command() -> str:
    """How a Makefile can run this very installation."""
    script = Path(sys.executable).with_name("bundlegen")
    found = shutil.which("bundlegen")
    if found and (not script.exists() or script.samefile(found)):
        return "bundlegen"
    words = [str(script)] if script.exists() else [sys.executable, "-m", "bundlegen"]
    return shlex.join(words).replace("$", "$$").replace("#", "\\#")
