"""Build a host program and its enclaves from text or files, and run it.

    from harness import build

    def test_add(tmp_path, backend):
        program = build(
            tmp_path,
            edl="enclave { trusted { [bundle] public int add(int a, int b); }; };",
            enclave='#include "test_t.h"\\nint add(int a, int b) { return a + b; }',
            host=Path(__file__).with_name("host.c"),
            backend=backend,
        )
        assert program.run("some-case").stdout == "3\\n"

A source is a `str` (its text), a `Path`, or a list of those; .cpp files are compiled as C++. EDL
given as text is named test.edl, so its headers are test_u.h and test_t.h. A `Path`'s folder joins
the include path, and an EDL file's folder the search path.

Keywords of `build`, besides `host`:

    edl, enclave   the one enclave; or enclaves=[Enclave(edl=, sources=, name=, tcs=, ...), ...]
    tcs=4, policy="unbound" | "bound", heap=16 MB, stack=256 KB
    flags          further arguments for `bundlegen generate`
    files          {"name": text}: headers and imports, written where both sides find them
    edit           a function that changes the text of NAME_t.c before it is compiled
    backend        "sim"; with SGX_SDK set also "sdk-builtin", "sdk-edger8r" and "sim-edger8r"
    cc             GCC (the default) or CLANG
    sanitizer      None or what follows -fsanitize=, such as ASAN or TSAN; simulator only
    cflags         for both sides, after -g and -O2, or -O1 under a sanitizer
    host_cflags, enclave_cflags   for one side
    ldflags        for the host's link; enclave_ldflags for the enclaves'

Generated code is compiled with -Wall -Wextra -Wconversion -Werror, and the test's own with -Wall.
A step that fails raises `BuildError`, which holds the command and its output.

`Program.run(*args, env={}, timeout=60, check=True, under=[])` returns a `CompletedProcess` with
text output. With `check`, any exit status but 0 fails the test, and so does a sanitizer's report.
`under` is a command to run it through. `Program` also has `path`, `directory` (which holds the
generated files, and their objects as NAME_t.o and NAME_u.o), `enclaves` (name to file), `backend`.

In C, "check.h" has CHECK, CHECK_EQ and CHECK_OK for both sides. "host.h" adds
`create_enclave(ENCLAVE_PATH)` and `RUN_CASE`; each enclave is also ENCLAVE_PATH_name. ON_SIMULATOR
is 1 or 0, and where it is 1, host.h includes bundlegen_sim.h, which has statistics and
injects faults (a lost or crashed enclave, a heap that runs out).

A program with many cases uses "cases.h", with `build_cases`, `cases_in` and `run_case`.

Fixtures (tests/conftest.py), all of session scope, so that a module's fixture can build once:
`backend` (each available one), `cc` (gcc, clang), and `variant` (keywords for `build`: each
backend, then the simulator under ASan with UBSan, and under TSan). `require("tool")` gives a
program's path, or skips the test (in CI, fails it); `needs_sdk` marks a test of the SDK alone.
"""

from harness.cases import MODES, build_cases, cases_in, run_case
from harness.program import Enclave, Program, build
from harness.tools import (
    ASAN,
    BACKENDS,
    BUNDLEGEN,
    CLANG,
    GCC,
    ROOT,
    SDK,
    SGX_MODE,
    TSAN,
    BuildError,
    missing,
    needs_sdk,
    require,
    run_tool,
)

__all__ = [
    "ASAN",
    "BACKENDS",
    "BUNDLEGEN",
    "CLANG",
    "GCC",
    "MODES",
    "ROOT",
    "SDK",
    "SGX_MODE",
    "TSAN",
    "BuildError",
    "Enclave",
    "Program",
    "build",
    "build_cases",
    "cases_in",
    "missing",
    "needs_sdk",
    "require",
    "run_case",
    "run_tool",
]
