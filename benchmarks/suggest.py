"""`bundlegen suggest` against `clang -O0 -c` on the same files, one at a time for both."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from bundlegen.resources import RUNTIME
from bundlegen.suggest.frontend.toolchain import find_toolchain, reader_program

BUNDLEGEN = [sys.executable, "-m", "bundlegen"]
EDL = """\
enclave {
    trusted {
        public int get(int key);
        public void put(int key, int value);
    };
};
"""
HEADERS = {
    "cpp": ("algorithm", "cstdio", "map", "string", "vector"),
    "c": ("pthread.h", "stdio.h", "stdlib.h", "string.h", "unistd.h"),
}
PLAIN = """
int work_{n}(const int *xs, int count) {{
    int total = 0;
    for (int i = 0; i < count; i++)
        total += xs[i] > {k} ? xs[i] : -xs[i];
    printf("%d\\n", total);
    return total;
}}
"""
CALLING = """
void update_{n}(sgx_enclave_id_t eid, const int *keys, int count) {{
    int old = 0;
    if (get(eid, &old, keys[0]) != SGX_SUCCESS)
        return;
    if (old != count)
        put(eid, count, old);
    for (int i = 0; i < count; i++)
        put(eid, keys[i], old);
}}
"""


def write_sources(folder: Path, language: str, count: int) -> list[str]:
    """In each file, twenty functions, and one more that calls the enclave."""
    includes = "".join(f"#include <{header}>\n" for header in HEADERS[language])
    for n in range(count):
        plain = "".join(PLAIN.format(n=f"{n}_{k}", k=k) for k in range(20))
        text = f'{includes}#include "kv_u.h"\n{plain}{CALLING.format(n=n)}'
        (folder / f"file{n}.{language}").write_text(text)
    return [f"file{n}.{language}" for n in range(count)]


def seconds(command: Sequence[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def show(name: str, unit: str, median: float, **target: float) -> None:
    print(json.dumps({"name": f"suggest/{name}", "unit": unit, "median": median, **target}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run")
    quick = parser.parse_args().quick
    toolchain = find_toolchain()
    reader_program(toolchain, lambda text: print(text, file=sys.stderr))
    clang = [str(toolchain.compiler), "-O0", "-c", f"-I{RUNTIME / 'sim/include'}"]
    suggest = [*BUNDLEGEN, "suggest", "--edl", "kv.edl", "-j", "1"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "kv.edl").write_text(EDL)
        seconds([*BUNDLEGEN, "--header-only", "kv.edl"], folder)
        for language, count in (("cpp", 8), ("c", 64)):
            files = write_sources(folder, language, 2 if quick else count)
            rounds = [
                (seconds([*suggest, *files], folder), seconds([*clang, *files], folder))
                for _ in range(1 if quick else 3)
            ]
            ratio = statistics.median(ours / theirs for ours, theirs in rounds)
            show(f"{language}-to-clang", "x", ratio, **({} if quick else {"at_most": 1.5}))
        quarter = files[: max(1, len(files) // 4)]
        per_file = [seconds([*suggest, *part], folder) / len(part) for part in (quarter, files)]
        show("time-per-file-at-4x-the-files", "x", per_file[1] / per_file[0])
    show("peak-memory", "MB", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)


if __name__ == "__main__":
    main()
