"""Runs the clang pass over the sources, against generated files that match the EDL as it is now."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from bundlegen.emit.files import Request, generate
from bundlegen.model.interface import Interface, Side
from bundlegen.plan.interface import Settings
from bundlegen.plan.names import stub_name
from bundlegen.resources import RUNTIME
from bundlegen.suggest.frontend.commands import Command
from bundlegen.suggest.frontend.flags import for_clang, include_folders
from bundlegen.suggest.frontend.toolchain import find_toolchain, reader_program
from bundlegen.suggest.frontend.units import Unit
from bundlegen.suggest.results import Failure

LETTERS = {Side.TRUSTED: "t", Side.UNTRUSTED: "u"}
# No warning counts, not even those that clang makes errors of and gcc does not.
_QUIET = ("-Wno-everything", "-fno-color-diagnostics", "-fno-caret-diagnostics")


def generated_name(interface: Interface, side: Side, suffix: str) -> str:
    return f"{interface.name}_{LETTERS[side]}{suffix}"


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
        with self._workspace(self._interface, {}, header_only=True) as (_, flags):
            for number, output in enumerate(self._run_all(commands, [], flags)):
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
        with self._workspace(interface, changed, header_only=False) as (folder, flags):
            bridges = [
                Command(str(folder / generated_name(interface, side, ".c")), c.directory, c.flags)
                for side, c in generated.items()
            ]
            for output in self._run_all([*bridges, *commands], ["--check"], flags):
                if isinstance(output, Failure):
                    return output.message.split("\n")[0].replace(f"{folder}/", "")
        return None

    @contextmanager
    def _workspace(
        self, interface: Interface, changed: Mapping[str, bytes], header_only: bool
    ) -> Iterator[tuple[Path, list[str]]]:
        """A folder of generated files, and the flags that make clang see them and `changed`."""
        with tempfile.TemporaryDirectory(prefix="bundlegen-") as name:
            folder = Path(name)
            request = Request(header_only=header_only, settings=Settings(self.use_prefix))
            for (_, file), content in generate(interface, request).items():
                (folder / file).write_bytes(content)
            shown = {str(path): folder / path.name for path in self._built_headers}
            for number, (path, content) in enumerate(changed.items()):
                shown[path] = folder / f"changed-{number}"
                shown[path].write_bytes(content)
            sdk = [Path(os.environ["SGX_SDK"], "include")] if os.getenv("SGX_SDK") else []
            own = (folder, Path(interface.path).absolute().parent)
            yield (
                folder,
                [
                    *_QUIET,
                    "-fsyntax-only",
                    f"-resource-dir={self._toolchain.resource_directory}",
                    *(f"-I{path}" for path in own),
                    *(f"-idirafter{path}" for path in (*sdk, RUNTIME / "sim" / "include")),
                    *(("-ivfsoverlay", _overlay(shown, folder)) if shown else ()),
                ],
            )

    def _run_all(
        self, commands: Sequence[Command], mode: list[str], flags: list[str]
    ) -> Iterator[bytes | Failure]:
        pool = ThreadPoolExecutor(self._jobs)
        try:
            yield from pool.map(lambda command: self._run(command, mode, flags), commands)
        finally:
            pool.shutdown(cancel_futures=True)

    def _run(self, command: Command, mode: list[str], flags: list[str]) -> bytes | Failure:
        if command.fault or not os.path.isfile(command.file):
            return Failure(command.file, command.fault or "no such file")
        assert command.language
        headers = str(self._toolchain.resource_directory / "include")
        own = for_clang(command.flags, command.language, command.directory, headers)
        # The sources are the system compiler's, whatever clang's own configuration would add.
        clang = [self._toolchain.compiler, "--no-default-config", "--target=x86_64-linux-gnu"]
        words = [self._program, *mode, *clang, *own, *flags, command.file]
        try:
            done = subprocess.run(list(map(str, words)), cwd=command.directory, capture_output=True)
        except (OSError, ValueError) as failure:
            return Failure(command.file, str(failure))
        if done.returncode:
            lines = done.stderr.decode(errors="replace").splitlines()
            errors = [line for line in lines if "error" in line][:3] or lines[:3]
            return Failure(command.file, "\n".join(errors) or f"clang ended with {done.returncode}")
        return done.stdout


def _built_headers(interface: Interface, commands: Sequence[Command]) -> list[Path]:
    """Generated headers from the user's last build, which may be out of date."""
    folders = {os.path.dirname(command.file) for command in commands}
    folders |= {f for c in commands for f in include_folders(c.flags, c.directory)}
    names = [generated_name(interface, side, ".h") for side in Side]
    paths = (Path(folder, name) for folder in sorted(folders) for name in names)
    return [path for path in paths if path.is_file()]


def _overlay(shown: Mapping[str, Path], folder: Path) -> str:
    roots = [{"type": "file", "name": p, "external-contents": str(to)} for p, to in shown.items()]
    description = {"version": 0, "use-external-names": False, "roots": roots}
    path = folder / "overlay.json"
    path.write_bytes(os.fsencode(json.dumps(description, ensure_ascii=False)))
    return str(path)
