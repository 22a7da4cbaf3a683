"""Coverage-guided fuzzing of the parser and the checker: `make fuzz-compiler`."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["bundlegen"]):
    from any_text import compile_text

    import bundlegen.backends.c.bundles
    import bundlegen.model.bundles  # noqa: F401


def try_input(data):
    # Without `#`, no input starts the preprocessor, which could read any file.
    compile_text(data.decode(errors="replace").replace("#", ""))


if __name__ == "__main__":
    for seed in Path(__file__).parents[1].glob("*/*.edl"):
        Path("build/corpus", seed.name).write_bytes(seed.read_bytes())
    atheris.Setup(sys.argv, try_input)
    atheris.Fuzz()
