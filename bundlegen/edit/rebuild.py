"""Sees to it that the next `make` after a change to an EDL file rebuilds all that it should."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

CLOCK_TICK = 0.02  # seconds, after which a file's new time is surely later
_BELOW = ("*/", "*/*/", "*/*/*/")  # the working directory


def outdate_generated(*edl_files: str, known: Iterable[str] = ()) -> None:
    """Touches the generated files that are `known` or lie near the EDL files, and then those.

    The Makefiles of the SDK's samples regenerate the C files as a side effect of a header's rule.
    So make does not see them change, and would link the objects of the old ones.
    """
    paths = [Path(edl).absolute() for edl in edl_files]
    generated = [*_generated_near(paths), *map(Path, known)]
    for files in (generated, paths):
        time.sleep(CLOCK_TICK)
        for file in files:
            with suppress(OSError):
                os.utime(file)


def _generated_near(edl_files: Sequence[Path]) -> Iterator[Path]:
    for edl in edl_files:
        patterns = [f"{escape(str(edl.parent.parent))}/*/", *_BELOW]
        for folder in {".", *(folder for pattern in patterns for folder in glob(pattern))}:
            # A new time would make another enclave's files look up to date when they are not.
            namesake = os.path.join(folder, edl.name)
            if not os.path.exists(namesake) or os.path.realpath(namesake) == os.path.realpath(edl):
                yield from (Path(folder, f"{edl.stem}_{side}.c") for side in "tu")
