"""Runs the templates."""

import contextlib
from functools import cache
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from bundlegen import resources
from bundlegen.backends.c import (
    comments,
    descriptors,
    invalidations,
    names,
    signatures,
    statements,
    types,
)
from bundlegen.backends.c.layout import fold
from bundlegen.model.interface import Record, Side
from bundlegen.plan.entries import EntryKind
from bundlegen.plan.frames import Role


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


# All that a template may use besides its values. These modules make every name and declaration.
_GLOBALS = {
    "comments": comments,
    "descriptors": descriptors,
    "invalidations": invalidations,
    "names": names,
    "signatures": signatures,
    "statements": statements,
    "types": types,
    "EntryKind": EntryKind,
    "Role": Role,
    "Side": Side,
}


@cache
def _environment() -> jinja2.Environment:
    directory = resources.cache_directory()
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=_ForgivingCache(str(directory), "template-%s") if directory else None,
    )
    environment.globals.update(_GLOBALS)
    environment.filters["fold"] = fold
    environment.tests["record"] = lambda definition: isinstance(definition, Record)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
