"""From sources to a program that runs. The package's docstring describes the keywords."""

import contextlib
import os
import shlex
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.platforms import Sdk, Simulator
from harness.tools import BUNDLEGEN, GCC, require, run_tool

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Werror"]
LINES_ONLY = "-g1"  # for generated files, whose full debug information is slow to make
TCS_POLICIES = {"bound": 0, "unbound": 1}


@dataclass
class Enclave:
    edl: str | Path
    sources: str | Path | Sequence[str | Path]
    name: str = "test"  # an EDL file's own name takes its place
    tcs: int = 4
    policy: str = "unbound"
    heap: int = 16 << 20
    stack: int = 256 << 10
    flags: Sequence[str] = ()

    def config(self):
        return (
            "<EnclaveConfiguration>\n"
            f"  <TCSNum>{self.tcs}</TCSNum>\n"
            f"  <TCSPolicy>{TCS_POLICIES[self.policy]}</TCSPolicy>\n"
            f"  <HeapMaxSize>{self.heap:#x}</HeapMaxSize>\n"
            f"  <StackMaxSize>{self.stack:#x}</StackMaxSize>\n"
            "</EnclaveConfiguration>\n"
        )


@dataclass
class Program:
    path: Path
    directory: Path
    enclaves: dict[str, Path]
    backend: str
    platform: Simulator | Sdk

    @contextlib.contextmanager
    def configured(self, **settings):
        """Signs the one enclave with other keywords of `Enclave` for a while."""
        ((name, signed),) = self.enclaves.items()
        config = self.directory / "other.config.xml"
        config.write_text(Enclave("", "", **settings).config())
        self.platform.sign(config, signed)
        try:
            yield
        finally:
            self.platform.sign(self.directory / f"{name}.config.xml", signed)

    def run(self, *args, env=None, timeout=60, check=True, under=()):
        command = [str(word) for word in (*under, self.path, *args)]
        with subprocess.Popen(
            command,
            cwd=self.directory,
            env={**os.environ, "UBSAN_OPTIONS": "print_stacktrace=1", **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,  # so that a timeout ends its children too
        ) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            except BaseException as error:
                os.killpg(process.pid, signal.SIGKILL)
                if not isinstance(error, subprocess.TimeoutExpired):
                    raise
                output = "".join(process.communicate())
                raise AssertionError(f"{shlex.join(command)} hung\n{output}") from None
        if check and (process.returncode or "Sanitizer:" in stderr):
            status = process.returncode
            raise AssertionError(f"{shlex.join(command)} gave {status}\n{stdout}{stderr}")
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def build(
    tmp,
    *,
    host,
    edl=None,
    enclave=None,
    enclaves=None,
    files=None,
    edit=None,
    backend="sim",
    cc=GCC,
    sanitizer=None,
    cflags=(),
    host_cflags=(),
    enclave_cflags=(),
    ldflags=(),
    enclave_ldflags=(),
    **settings,
):
    directory = Path(tmp).resolve()
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in (files or {}).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    require(cc)
    kind, _, bridges = backend.partition("-")
    platform = {"sim": Simulator, "sdk": Sdk}[kind](cc, sanitizer)
    common = ["-O1" if sanitizer else "-O2", "-g", f"-I{directory}", f"-I{Path(__file__).parent}"]
    host_sources = _as_files(host, directory / "host")
    host_flags = [*common, *platform.host_cflags, *cflags, *host_cflags]
    host_objects, signed = [], {}

    for each in enclaves or [Enclave(edl, enclave, **settings)]:
        (edl_file,) = _as_files(each.edl, directory / each.name, ".edl")
        name = edl_file.stem
        sources = _as_files(each.sources, directory / f"{name}_enclave")
        folders = [f"-I{path.parent}" for path in (edl_file, *sources, *host_sources)]
        _generate(edl_file, directory, platform, bridges or "builtin", each.flags)
        if edit:
            trusted = directory / f"{name}_t.c"
            trusted.write_text(edit(trusted.read_text()))

        flags = [*common, *folders, "-DHARNESS_ENCLAVE", *platform.enclave_cflags]
        flags += [*cflags, *enclave_cflags]
        objects = [
            _compile(cc, directory / f"{name}_t.c", directory, [*STRICT, *flags, LINES_ONLY])
        ]
        for path in sources:
            library = platform.enclave_cxxflags if path.suffix == ".cpp" else []
            objects.append(_compile(cc, path, directory / name, ["-Wall", *library, *flags]))
        config = directory / f"{name}.config.xml"
        config.write_text(each.config())
        signed[name] = directory / f"{name}.signed.so"
        linker = _driver(cc, sources)
        platform.link_enclave(linker, [*objects, *enclave_ldflags], config, signed[name])

        host_flags += folders
        bridge = directory / f"{name}_u.c"
        # A white-box test includes it instead.
        if not any(f'#include "{bridge.name}"' in path.read_text() for path in host_sources):
            host_objects.append(_compile(cc, bridge, directory, [*STRICT, *host_flags, LINES_ONLY]))

    host_flags.append(f'-DENCLAVE_PATH="{next(iter(signed.values()))}"')
    host_flags += [f'-DENCLAVE_PATH_{n}="{path}"' for n, path in signed.items() if n.isidentifier()]
    for path in host_sources:
        host_objects.append(_compile(cc, path, directory / "host.objects", ["-Wall", *host_flags]))
    program = directory / "program"
    linker = _driver(cc, host_sources)
    run_tool(linker, *host_objects, *ldflags, *platform.host_ldflags, "-o", program)
    return Program(program, directory, signed, backend, platform)


def _as_files(sources, stem, suffix=".c"):
    paths = []
    for number, source in enumerate([sources] if isinstance(sources, str | Path) else sources):
        if isinstance(source, str):
            paths.append(Path(f"{stem}{number or ''}{suffix}"))
            paths[-1].write_text(source + "\n")
        else:
            paths.append(source.resolve())
    return paths


def _generate(edl, directory, platform, bridges, flags):
    run_tool(
        *[BUNDLEGEN, "generate", edl, "--bridges", bridges],
        *["--search-path", f"{edl.parent}:{directory}:{platform.include}", *flags],
        cwd=directory,
    )


def _driver(cc, sources):
    if any(path.suffix == ".cpp" for path in sources):
        return cc.replace("gcc", "g++").replace("clang", "clang++")
    return cc


def _compile(cc, source, folder, flags):
    folder.mkdir(exist_ok=True)
    output = folder / f"{source.stem}.o"
    run_tool(_driver(cc, [source]), *flags, "-c", source, "-o", output)
    return output
