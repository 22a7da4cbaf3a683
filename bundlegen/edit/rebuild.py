"""Sees to it that the next `make` after a change to an EDL file rebuilds all that it should."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

_CLOCK_TICK = 0.02  # seconds, after which a file's new time is surely later
_BELOW = ("*/", "*/*/", "*/*/*/")  # the working directory


def outdate_generated(edl: str, known: Iterable[str] = ()) -> None:
    """Touches the generated C files that are `known` or lie near it, and then the EDL file.

    The Makefiles of the SDK's samples regenerate those files as a side effect of a header's rule.
    So make does not see them change, and would link the objects of the old ones.
    """
    path = Path(edl).absolute()
    names = [f"{path.stem}_{side}.c" for side in "tu"]
    patterns = [f"{escape(str(path.parent.parent))}/*/", *_BELOW]
    folders = {".", *(folder for pattern in patterns for folder in glob(pattern))}
    generated = [Path(folder, name) for folder in folders for name in names]
    generated += map(Path, known)
    for files in (generated, [path]):
        time.sleep(_CLOCK_TICK)
        for file in files:
            with suppress(OSError):
                os.utime(file)
