"""Jinja's settings, for every backend."""

import contextlib

import jinja2
from jinja2.bccache import Bucket

from bundlegen import resources


class _ForgivingCache(jinja2.FileSystemBytecodeCache):
    """A damaged or unwritable cache costs only time."""

    def load_bytecode(self, bucket: Bucket) -> None:
        try:
            super().load_bytecode(bucket)
        except Exception:
            bucket.reset()

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            super().dump_bytecode(bucket)


def new_environment() -> jinja2.Environment:
    directory = resources.cache_directory()
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=_ForgivingCache(str(directory), "template-%s") if directory else None,
    )
