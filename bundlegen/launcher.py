"""Runs this very installation from another process."""

import os
import shlex
import sys
from pathlib import Path

_START = "#!/bin/sh\n# Runs bundlegen.\nexec "


def python_command(module: str) -> list[str]:
    """Runs a module's `main`. Not `python -m`, which would import from the user's folder."""
    home = os.path.dirname(os.path.dirname(__file__))
    code = f"import sys; sys.path[0] = {home!r}; from {module} import main; sys.exit(main())"
    return [sys.executable, "-c", code]


def write_launcher(path: Path, *arguments: str) -> None:
    """A script that runs the command line, with `arguments` before its own."""
    command = shlex.join([*python_command("bundlegen.cli"), *arguments])
    path.write_bytes(os.fsencode(f'{_START}{command} "$@"\n'))
    path.chmod(0o755)


def is_launcher(path: Path) -> bool:
    """Whether it is as `write_launcher` left it, with no line added."""
    text = os.fsdecode(path.read_bytes())
    return text.startswith(_START) and text.removeprefix(_START).count("\n") == 1
