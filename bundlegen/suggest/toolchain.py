"""Finds clang's libraries, and builds the libTooling program once into the user's cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bundlegen.resources import cache_directory
from bundlegen.suggest.results import SuggestError

INSTALL = "sudo apt-get install clang-19 libclang-19-dev libclang-cpp19-dev llvm-19-dev"
_VERSION = "19"
_SOURCES = Path(__file__).parent / "clang"
_FLAGS = ("-std=c++17", "-O1", "-fno-rtti", "-fno-exceptions", "-DNDEBUG", "-w")


@dataclass(frozen=True, slots=True)
class Toolchain:
    """An installation of LLVM with clang's headers and libraries."""

    prefix: Path

    @property
    def compiler(self) -> Path:
        return self.prefix / "bin/clang++"

    @property
    def resource_directory(self) -> Path:
        return self.prefix / "lib/clang" / _VERSION

    @property
    def libraries(self) -> tuple[Path, Path]:
        return self.prefix / "lib/libclang-cpp.so", self.prefix / "lib/libLLVM.so"

    def is_complete(self) -> bool:
        headers = ("clang/Tooling/Tooling.h", "llvm/Support/JSON.h")
        needed = [self.compiler, self.resource_directory, *self.libraries]
        return all(p.exists() for p in needed + [self.prefix / "include" / h for h in headers])


def find_toolchain() -> Toolchain:
    if chosen := os.environ.get("BUNDLEGEN_LLVM"):
        prefixes = [Path(chosen)]
    else:
        compilers = filter(None, map(shutil.which, (f"clang-{_VERSION}", "clang")))
        prefixes = [Path(f"/usr/lib/llvm-{_VERSION}")]
        prefixes += [Path(compiler).resolve().parent.parent for compiler in compilers]
    for prefix in prefixes:
        if (toolchain := Toolchain(prefix)).is_complete():
            return toolchain
    raise SuggestError(
        f"clang {_VERSION} and its development files are not in {prefixes[0]}; install them with\n"
        f"    {INSTALL}\nor set BUNDLEGEN_LLVM to the prefix that holds them"
    )


def facts_program(toolchain: Toolchain, announce: Callable[[str], None]) -> Path:
    """The built program. Its name is a hash of all that went into it."""
    cache = cache_directory()
    if cache is None:
        raise SuggestError("the cache folder cannot be written; point XDG_CACHE_HOME at your own")
    libraries = [(str(path.resolve()), path.stat().st_size) for path in toolchain.libraries]
    digest = hashlib.sha256(repr((_FLAGS, libraries)).encode())
    for source in sorted(_SOURCES.iterdir()):
        if source.suffix in (".h", ".cpp"):
            digest.update(source.read_bytes())
    program = cache / f"facts-{digest.hexdigest()[:16]}"
    if not program.exists():
        announce("building the clang pass (once; it takes a minute or two)")
        with open(cache / "facts.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                _build(toolchain, program)
    return program


def _build(toolchain: Toolchain, program: Path) -> None:
    unfinished = program.with_suffix(".part")
    command: list[str | Path] = [
        toolchain.compiler,
        *_FLAGS,
        f"-isystem{toolchain.prefix / 'include'}",
        _SOURCES / "main.cpp",
        *toolchain.libraries,
        f"-Wl,-rpath,{toolchain.prefix / 'lib'}",
        f"-o{unfinished}",
    ]
    built = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if built.returncode:
        raise SuggestError(f"the clang pass did not build:\n{built.stderr.strip()}")
    unfinished.replace(program)
