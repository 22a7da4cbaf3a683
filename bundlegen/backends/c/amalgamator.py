"""Assembles the C runtime into one text, since a build compiles only the generated files."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from bundlegen.resources import RUNTIME

_FOLDERS = ("include", "common", "enclave", "host")
_INCLUDE = re.compile(rf'^#include "((?:{"|".join(_FOLDERS)})/[\w.]+)"\n', re.MULTILINE)
_SWITCHED = re.compile(r"^#if (BUNDLEGEN_HAS_\w+)\n(.*?)^#endif\n", re.MULTILINE | re.DOTALL)


@cache
def _files() -> dict[str, str]:
    paths = (path for folder in _FOLDERS for path in sorted((RUNTIME / folder).glob("*.[ch]")))
    return {f"{path.parent.name}/{path.name}": path.read_text(encoding="utf-8") for path in paths}


@cache
def runtime_tag() -> str:
    """Changes with any change to the runtime. Its shared symbols end in it."""
    return "0x" + hashlib.sha256("".join(_files().values()).encode()).hexdigest()[:8]


def assemble(names: Iterable[str], switches: Mapping[str, bool] | None = None) -> str:
    """The named files with all that they include, each once."""
    seen: set[str] = set()
    given = switches or {}

    def pieces(name: str) -> Iterator[str]:
        if name in seen:
            return
        seen.add(name)
        text = _SWITCHED.sub(lambda found: found[2] if given[found[1]] else "", _files()[name])
        for position, part in enumerate(_INCLUDE.split(text)):
            yield from pieces(part) if position % 2 else [part]

    return "".join(piece for name in names for piece in pieces(name))
