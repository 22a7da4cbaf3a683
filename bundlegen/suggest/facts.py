"""Runs the clang pass over the sources, against headers that match the EDL as it is now."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bundlegen.emit.files import Request, generate
from bundlegen.model.interface import Interface, Side
from bundlegen.plan.interface import Settings
from bundlegen.plan.names import stub_name
from bundlegen.resources import RUNTIME
from bundlegen.suggest.commands import Command
from bundlegen.suggest.results import Failure
from bundlegen.suggest.toolchain import facts_program, find_toolchain
from bundlegen.suggest.tree import Routine, Type, Unit

Progress = Callable[[str], None]
_BAR_WIDTH = 24
# What gcc lets pass with a warning, and clang does not.
_LENIENT = ("-w", "-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal")


def _folders(command: Command) -> Iterator[str]:
    yield os.path.dirname(command.file)
    for flag, following in zip(command.flags, (*command.flags[1:], ""), strict=False):
        if found := re.fullmatch(r"-(?:I|iquote|isystem|idirafter)(.*)", flag):
            yield os.path.realpath(os.path.join(command.directory, found[1] or following))


def built_headers(interface: Interface, commands: Sequence[Command]) -> list[Path]:
    """Generated headers from the user's last build, which may be out of date."""
    folders = {folder for command in commands for folder in _folders(command)}
    paths = (Path(f, f"{interface.name}_{letter}.h") for f in sorted(folders) for letter in "ut")
    return [path for path in paths if path.is_file()]


def has_prefix(interface: Interface, commands: Sequence[Command]) -> bool:
    """Whether the last build used --use-prefix."""
    stubs = [f" {stub_name(f, interface, True)}(".encode() for f in interface.ecalls]
    headers = (path.read_bytes() for path in built_headers(interface, commands))
    return any(stub in header for header in headers for stub in stubs)


def read_units(
    interface: Interface,
    commands: Sequence[Command],
    use_prefix: bool,
    jobs: int | None,
    progress: Progress,
    changed: Mapping[str, bytes] | None = None,
) -> list[Unit | Failure]:
    """`changed` has text to read in place of some files."""
    toolchain = find_toolchain()
    program = facts_program(toolchain, progress)
    with tempfile.TemporaryDirectory(prefix="bundlegen-") as scratch:
        request = Request(header_only=True, settings=Settings(use_prefix))
        for (_, name), content in generate(interface, request).items():
            Path(scratch, name).write_bytes(content)
        shown = {str(p): Path(scratch, p.name) for p in built_headers(interface, commands)}
        for number, (path, content) in enumerate((changed or {}).items()):
            shown[path] = Path(scratch, f"changed-{number}")
            shown[path].write_bytes(content)
        sdk = [os.path.join(os.environ["SGX_SDK"], "include")] if os.getenv("SGX_SDK") else []
        last = [scratch, os.path.dirname(os.path.abspath(interface.path)), *sdk]
        common = [
            *_LENIENT,
            *("-fsyntax-only", "-fno-color-diagnostics", "-fno-caret-diagnostics"),
            f"-resource-dir={toolchain.resource_directory}",
            *(f"-I{folder}" for folder in last[:2]),
            *(f"-idirafter{folder}" for folder in (*last[2:], RUNTIME / "sim/include")),
            *(("-ivfsoverlay", _overlay(shown, scratch)) if shown else ()),
        ]

        def read(command: Command) -> Unit | Failure:
            words = [program, toolchain.prefix / "bin/clang", *command.flags, *common, command.file]
            return _read(list(map(str, words)), command, interface.name)

        units = []
        pool = ThreadPoolExecutor(jobs or len(os.sched_getaffinity(0)))
        try:
            for unit in pool.map(read, commands):
                units.append(unit)
                bar = "#" * (_BAR_WIDTH * len(units) // len(commands))
                progress(f"[{bar:{_BAR_WIDTH}}] {len(units)}/{len(commands)} files")
        finally:
            pool.shutdown(cancel_futures=True)
    return units


def _overlay(shown: Mapping[str, Path], scratch: str) -> str:
    roots = [{"type": "file", "name": p, "external-contents": str(to)} for p, to in shown.items()]
    description = {"version": 0, "use-external-names": False, "roots": roots}
    path = Path(scratch, "overlay.json")
    path.write_bytes(os.fsencode(json.dumps(description, ensure_ascii=False)))
    return str(path)


def _read(words: list[str], command: Command, stem: str) -> Unit | Failure:
    if not os.path.isfile(command.file):
        return Failure(command.file, "no such file")
    try:
        done = subprocess.run(words, cwd=command.directory, capture_output=True)
    except (OSError, ValueError) as failure:
        return Failure(command.file, str(failure))
    if done.returncode or not done.stdout:
        lines = done.stderr.decode(errors="replace").splitlines()
        errors = [line for line in lines if "error" in line][:3] or lines[:3]
        return Failure(command.file, "\n".join(errors) or f"clang ended with {done.returncode}")
    *rows, last = done.stdout.splitlines()
    summary = json.loads(last)
    types: list[Type] = []
    for row in summary["types"]:
        types.append(Type(**row | {"element": types[row["element"]] if "element" in row else None}))
    files = frozenset(summary["files"])
    sides = {f"{stem}_u.h": Side.UNTRUSTED, f"{stem}_t.h": Side.TRUSTED}
    side = next((side for header, side in sides.items() if header in files), None)
    unit = Unit(command.file, types, side, summary["c++"], files, summary["pointers"])
    for outline, body in zip(rows[::2], rows[1::2], strict=True):
        routine = Routine(unit, json.loads(outline), body)
        if (
            not routine.name.startswith("bundlegen_")
            and os.path.basename(routine.file) not in sides
        ):
            unit.routines.append(routine)
    return unit
