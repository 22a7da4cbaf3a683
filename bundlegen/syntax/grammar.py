"""Loads the LALR parser, from Lark's cache where that is whole."""

import contextlib
import os
import sys
import tempfile
import zlib
from functools import cache
from pathlib import Path

import lark

from bundlegen import resources
from bundlegen.syntax.builder import Builder


class _CachePath(str):
    """Lark hashes `str()` of each option, so a cache that was renamed would never match."""

    def __str__(self) -> str:
        return "cache"


def build_parser(grammar: str, cache_file: str | bool = False) -> lark.Lark:
    return lark.Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        keep_all_tokens=True,
        maybe_placeholders=False,
        transformer=Builder(),
        cache=cache_file,
    )


@cache
def load_parser() -> lark.Lark:
    grammar = (resources.GRAMMAR / "edl.lark").read_text(encoding="utf-8")
    directory = resources.cache_directory()
    if directory is None:
        return build_parser(grammar)
    key = _checksum(f"{grammar}{lark.__version__}{sys.version_info[:2]}".encode()).hex()
    path = directory / f"parser-{key}"
    if _is_whole(path):
        return build_parser(grammar, _CachePath(path))

    # Lark writes its cache in place and trusts what it reads. Parallel builds and damaged files
    # need more: write elsewhere, append a checksum, and rename.
    parser = None
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=directory) as scratch:
        draft = Path(scratch) / "parser"
        parser = build_parser(grammar, _CachePath(draft))
        data = draft.read_bytes()
        draft.write_bytes(data + _checksum(data))
        os.replace(draft, path)
    return parser or build_parser(grammar)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "big")


def _is_whole(path: Path) -> bool:
    try:
        data = path.read_bytes()
    except OSError:
        return False
    return len(data) > 4 and data[-4:] == _checksum(data[:-4])
