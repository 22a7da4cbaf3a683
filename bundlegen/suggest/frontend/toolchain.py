"""Finds clang's libraries, and builds the libTooling program once into the user's cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bundlegen.resources import cache_directory
from bundlegen.suggest.results import SuggestError

INSTALL = "sudo apt-get install clang-19 libclang-19-dev libclang-cpp19-dev llvm-19-dev"
VERSIONS = (19, 20, 18)  # in the order of preference
# The system's headers and libraries, whatever clang's own configuration would choose.
SYSTEM_TARGET = (
    "--no-default-config",
    "--target=x86_64-linux-gnu",
    "--gcc-toolchain=/usr",
    "--sysroot=/",
)
_SOURCES = Path(__file__).parent / "clang"
# LLVM 18's headers count on <cstdint> without including it.
_FLAGS = ("-std=c++17", "-O1", "-fno-rtti", "-fno-exceptions", "-DNDEBUG", "-includecstdint")


@dataclass(frozen=True, slots=True)
class Toolchain:
    """An installation of LLVM with clang's headers and libraries."""

    prefix: Path
    version: int

    @property
    def compiler(self) -> Path:
        return self.prefix / "bin" / "clang"

    @property
    def resource_directory(self) -> Path:
        return self.prefix / "lib" / "clang" / str(self.version)

    @property
    def libraries(self) -> list[Path]:
        patterns = (f"libclang-cpp.so.{self.version}*", f"libLLVM-{self.version}.so")
        return [
            path for pattern in patterns for path in sorted(self.prefix.glob(f"lib/{pattern}"))[:1]
        ]

    def is_complete(self) -> bool:
        headers = ("clang/CodeGen/ModuleBuilder.h", "llvm/Support/JSON.h")
        needed = [self.compiler, self.resource_directory / "include"]
        needed += [self.prefix / "include" / header for header in headers]
        return len(self.libraries) == 2 and all(path.exists() for path in needed)


def _prefixes() -> Iterator[Path]:
    yield from (Path(f"/usr/lib/llvm-{version}") for version in VERSIONS)
    for name in (*(f"clang-{version}" for version in VERSIONS), "clang"):
        if compiler := shutil.which(name):
            yield Path(compiler).resolve().parent.parent


def find_toolchain() -> Toolchain:
    chosen = os.environ.get("BUNDLEGEN_LLVM")
    for prefix in [Path(chosen).absolute()] if chosen else _prefixes():
        for version in VERSIONS:
            if (toolchain := Toolchain(prefix, version)).is_complete():
                return toolchain
    where = f"in {chosen}" if chosen else "installed"
    raise SuggestError(
        f"clang 18, 19 or 20 with its development files is not {where}; install it with\n"
        f"    {INSTALL}\nor set BUNDLEGEN_LLVM to the prefix that holds it"
    )


def reader_program(toolchain: Toolchain, announce: Callable[[str], None]) -> Path:
    """The built program. Its name is a hash of all that went into it."""
    cache = cache_directory()
    if cache is None:
        raise SuggestError("the cache folder cannot be written; point XDG_CACHE_HOME at your own")
    libraries = [(str(path.resolve()), path.stat().st_size) for path in toolchain.libraries]
    digest = hashlib.sha256(repr((_FLAGS, libraries)).encode())
    for source in sorted(_SOURCES.iterdir()):
        if source.suffix in (".h", ".cpp"):
            digest.update(source.read_bytes())
    program = cache / f"reader-{digest.hexdigest()[:16]}"
    if not program.exists():
        announce("building the clang pass (once; it takes about a minute)")
        with open(cache / "reader.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                _build(toolchain, program)
    return program


def _build(toolchain: Toolchain, program: Path) -> None:
    unfinished = program.with_suffix(".part")
    command: list[str | Path] = [
        toolchain.compiler,
        "--driver-mode=g++",
        *SYSTEM_TARGET,
        *_FLAGS,
        f"-isystem{toolchain.prefix / 'include'}",
        _SOURCES / "main.cpp",
        *toolchain.libraries,
        "-Wl,--allow-shlib-undefined",  # they may bring a newer C++ library of their own
        f"-Wl,-rpath,{toolchain.prefix / 'lib'}",
        f"-o{unfinished}",
    ]
    built = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if built.returncode:
        raise SuggestError(f"the clang pass did not build:\n{built.stderr.strip()}")
    unfinished.replace(program)
