"""Time and memory of `bundlegen generate`. An argument names an EDL file to time as well."""

import compileall
import resource
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from support import BUNDLEGEN, IS_QUICK, ROOT, figure, run

SHAPES = (
    "int f{0}([user_check] void *context, int flags)",
    "void f{0}([in, size=n] const uint8_t *data, size_t n, [out] long *result)",
    "size_t f{0}([in, string] const char *name)",
)


def seconds(*command: str | Path, cwd: Path) -> float:
    start = time.perf_counter()
    run(*command, cwd=cwd)
    return time.perf_counter() - start


def write_interface(folder: Path, count: int) -> str:
    ecalls = "\n".join(f"[bundle] public {SHAPES[i % 3].format(i)};" for i in range(count))
    (folder / "e.edl").write_text(f"enclave {{ trusted {{\n{ecalls}\n}}; }};")
    return "e.edl"


def against_imports(name: str, arguments: list[str], folder: Path) -> None:
    pairs = [
        (
            seconds(BUNDLEGEN, *arguments, cwd=folder),
            seconds(sys.executable, "-c", "import lark, jinja2", cwd=folder),
        )
        for _ in range(1 if IS_QUICK else 9)
    ]
    figure(f"generate/{name}", "ms", 1000 * median(own for own, _ in pairs))
    ratio = median(own / base for own, base in pairs)
    figure(f"generate/{name} / importing lark and jinja2", "x", ratio, at_most=3)


def main() -> None:
    compileall.compile_dir(ROOT / "bundlegen", quiet=1)  # as an installation does
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        against_imports("207 marked ecalls", [write_interface(folder, 207)], folder)
        if given := [word for word in sys.argv[1:] if word != "--quick"]:
            against_imports(Path(given[0]).name, given, folder)
        small, large = (100, 400) if IS_QUICK else (2500, 10000)
        times = [seconds(BUNDLEGEN, write_interface(folder, n), cwd=folder) for n in (small, large)]
    figure(f"generate/{large} marked ecalls", "s", times[1])
    figure("generate/four times the functions", "x", times[1] / times[0], at_most=4.5)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    figure("generate/peak memory", "MB", peak, at_most=1024)


if __name__ == "__main__":
    main()
