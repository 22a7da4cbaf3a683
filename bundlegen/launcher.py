"""Runs this very installation from another process."""

import os
import shlex
import sys
from pathlib import Path


def python_command(module: str) -> list[str]:
    """Runs a module's `main`. Not `python -m`, which would import from the user's folder."""
    home = os.path.dirname(os.path.dirname(__file__))
    code = f"import sys; sys.path[0] = {home!r}; from {module} import main; sys.exit(main())"
    return [sys.executable, "-c", code]


def write_launcher(path: Path, *arguments: str) -> None:
    """A script that runs the command line, with `arguments` before its own."""
    command = shlex.join([*python_command("bundlegen.cli"), *arguments])
    path.write_bytes(os.fsencode(f'#!/bin/sh\n# Runs bundlegen.\nexec {command} "$@"\n'))
    path.chmod(0o755)
