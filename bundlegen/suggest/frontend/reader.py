"""Runs the clang pass over the sources, against generated files that match the EDL as it is now."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from bundlegen.backends.c.files import Request, generate
from bundlegen.model.interface import Interface, Side
from bundlegen.plan.interface import Settings
from bundlegen.plan.names import stub_name
from bundlegen.resources import RUNTIME
from bundlegen.suggest.frontend.commands import Command
from bundlegen.suggest.frontend.flags import for_clang, include_folders
from bundlegen.suggest.frontend.old_c import without_conflicts
from bundlegen.suggest.frontend.toolchain import SYSTEM_TARGET, find_toolchain, reader_program
from bundlegen.suggest.frontend.units import Unit
from bundlegen.suggest.results import Failure

LETTERS = {Side.TRUSTED: "t", Side.UNTRUSTED: "u"}
# No warning counts, not even those that clang makes errors of and gcc does not.
_QUIET = ("-Wno-everything", "-fno-color-diagnostics", "-fno-caret-diagnostics")


def generated_name(interface: Interface, side: Side, suffix: str) -> str:
    return f"{interface.name}_{LETTERS[side]}{suffix}"


class _Workspace:
    def __init__(self, folder: Path, shown: Mapping[str, bytes], only_checks: bool) -> None:
        self.folder = folder  # it has the generated files
        self.shown = shown  # what clang sees in place of some files
        self.overlay = _overlay(shown, folder)
        self.only_checks = only_checks


class Reader:
    def __init__(
        self,
        interface: Interface,
        commands: Sequence[Command],
        use_prefix: bool,
        jobs: int | None,
        announce: Callable[[str], None],
    ) -> None:
        self._toolchain = find_toolchain()
        self._program = reader_program(self._toolchain, announce)
        self._interface = interface
        self._jobs = jobs or len(os.sched_getaffinity(0))
        self._built_headers = _built_headers(interface, commands)
        stubs = [f" {stub_name(f, interface, True)}(".encode() for f in interface.ecalls]
        headers = [path.read_bytes() for path in self._built_headers]
        self.use_prefix = use_prefix or any(stub in text for text in headers for stub in stubs)

    def read(self, commands: Sequence[Command]) -> Iterator[Unit | Failure]:
        with self._workspace(self._interface, {}, only_checks=False) as workspace:
            for number, output in enumerate(self._run_all(commands, workspace)):
                if isinstance(output, Failure):
                    yield output
                else:
                    yield Unit(commands[number], number, output)

    def first_error(
        self,
        interface: Interface,
        changed: Mapping[str, bytes],
        commands: Sequence[Command],
        generated: Mapping[Side, Command],
    ) -> str | None:
        """Parses the sources with `changed` in place of some files, and each side's generated C
        with the flags of its command."""
        with self._workspace(interface, changed, only_checks=True) as workspace:
            folder = workspace.folder
            bridges = [
                Command(str(folder / generated_name(interface, side, ".c")), c.directory, c.flags)
                for side, c in generated.items()
            ]
            for output in self._run_all([*bridges, *commands], workspace):
                if isinstance(output, Failure):
                    return output.message.split("\n")[0].replace(f"{folder}/", "")
        return None

    @contextmanager
    def _workspace(
        self, interface: Interface, changed: Mapping[str, bytes], only_checks: bool
    ) -> Iterator[_Workspace]:
        with tempfile.TemporaryDirectory(prefix="bundlegen-") as name:
            folder = Path(name)
            request = Request(header_only=not only_checks, settings=Settings(self.use_prefix))
            for (_, file), content in generate(interface, request).items():
                (folder / file).write_bytes(content)
            shown = {str(path): (folder / path.name).read_bytes() for path in self._built_headers}
            yield _Workspace(folder, {**shown, **changed}, only_checks)

    def _run_all(
        self, commands: Sequence[Command], workspace: _Workspace
    ) -> Iterator[bytes | Failure]:
        pool = ThreadPoolExecutor(self._jobs)
        try:
            yield from pool.map(lambda command: self._run(command, workspace), commands)
        finally:
            pool.shutdown(cancel_futures=True)

    def _run(self, command: Command, workspace: _Workspace) -> bytes | Failure:
        if command.fault or not os.path.isfile(command.file):
            return Failure(command.file, command.fault or "no such file")
        shown, flags = dict(workspace.shown), workspace.overlay

        def read(path: str) -> bytes:
            return shown.get(path) or Path(path).read_bytes()

        while True:
            words = self._words(command, workspace, flags)
            try:
                done = subprocess.run(words, cwd=command.directory, capture_output=True)
            except (OSError, ValueError) as failure:
                return Failure(command.file, str(failure))
            if not done.returncode:
                return done.stdout
            messages = os.fsdecode(done.stderr)
            mended = without_conflicts(messages, command.directory, read)
            if not mended or command.language == "c++":
                errors = [line for line in messages.splitlines() if "error" in line]
                reason = "\n".join((errors or messages.splitlines())[:3])
                return Failure(command.file, reason or f"clang ended with {done.returncode}")
            shown |= mended
            flags = _overlay(shown, workspace.folder)

    def _words(self, command: Command, workspace: _Workspace, overlay: list[str]) -> list[str]:
        assert command.language
        resources = self._toolchain.resource_directory
        sdk = [Path(os.environ["SGX_SDK"], "include")] if os.getenv("SGX_SDK") else []
        return [
            str(self._program),
            *(["--check"] if workspace.only_checks else []),
            str(self._toolchain.compiler),
            *SYSTEM_TARGET,
            f"-resource-dir={resources}",
            *for_clang(command.flags, command.language, command.directory, f"{resources}/include"),
            *_QUIET,
            *(
                f"-I{path}"
                for path in (workspace.folder, Path(self._interface.path).absolute().parent)
            ),
            *(f"-idirafter{path}" for path in (*sdk, RUNTIME / "sim" / "include")),
            *overlay,
            *("-fsyntax-only", command.file),
        ]


def _built_headers(interface: Interface, commands: Sequence[Command]) -> list[Path]:
    """Generated headers from the user's last build, which may be out of date."""
    folders = {os.path.dirname(command.file) for command in commands}
    folders |= {f for c in commands for f in include_folders(c.flags, c.directory)}
    names = [generated_name(interface, side, ".h") for side in Side]
    paths = (Path(folder, name) for folder in sorted(folders) for name in names)
    return [path for path in paths if path.is_file()]


def _overlay(shown: Mapping[str, bytes], parent: Path) -> list[str]:
    """The flags that make clang see this content in place of those files."""
    if not shown:
        return []
    folder, roots = Path(tempfile.mkdtemp(dir=parent)), []
    for number, (path, content) in enumerate(shown.items()):
        (folder / str(number)).write_bytes(content)
        roots.append({"type": "file", "name": path, "external-contents": f"{folder}/{number}"})
    description = {"version": 0, "use-external-names": False, "roots": roots}
    (folder / "overlay.json").write_bytes(os.fsencode(json.dumps(description, ensure_ascii=False)))
    return ["-ivfsoverlay", f"{folder}/overlay.json"]
