"""Builds the library of runtime/trace, once, into the user's cache, and preloads it."""

import hashlib
import os
import platform
import shlex
import subprocess
from pathlib import Path

from bundlegen.profile import TraceError
from bundlegen.resources import RUNTIME, cache_directory

_FLAGS = ("-std=gnu11", "-O2", "-g", "-shared", "-fPIC", "-fvisibility=hidden", "-fno-plt")
_BORROWED = ("abi/trace_hooks.h", "enclave/siphash.c", "enclave/siphash.h", "sim/link.h")


def tracer_library(scratch: Path) -> Path:
    """`scratch` takes the library where there is no cache."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    sources = [*sorted(RUNTIME.glob("trace/*.[ch]")), *(RUNTIME / name for name in _BORROWED)]
    digest = hashlib.sha256(repr((compiler, _FLAGS, platform.libc_ver())).encode())
    for source in sources:
        digest.update(source.read_bytes())
    library = (cache_directory() or scratch) / f"trace-{digest.hexdigest()[:16]}.so"
    if library.exists():
        return library
    draft = library.with_suffix(f".{os.getpid()}.tmp")
    command = [*compiler, *_FLAGS, f"-o{draft}"]
    command += [f"-I{RUNTIME / folder}" for folder in (".", "include", "sim/include")]
    command += [str(source) for source in sources if source.suffix == ".c"]
    try:
        built = subprocess.run(
            [*command, "-ldl", "-lpthread"], capture_output=True, text=True, errors="replace"
        )
    except OSError as failure:
        raise TraceError(
            f"tracing needs a C compiler, and {compiler[0]} did not run: {failure.strerror}; "
            "install gcc or set CC"
        ) from None
    if built.returncode:
        raise TraceError(f"the tracer did not build:\n{built.stderr.strip()}")
    draft.replace(library)
    return library


def tracer_environment(folder: Path, library: Path) -> dict[str, str]:
    if any(separator in str(library) for separator in " :"):
        raise TraceError(
            f"LD_PRELOAD cannot name {library}; point XDG_CACHE_HOME at a folder whose path has "
            "no space or colon"
        )
    environment = {**os.environ, "BUNDLEGEN_TRACE": str(folder)}
    # AddressSanitizer would refuse to start behind a preloaded library.
    for name, ours in (("LD_PRELOAD", library), ("ASAN_OPTIONS", "verify_asan_link_order=0")):
        environment[name] = ":".join(filter(None, [environment.get(name), str(ours)]))
    return environment
