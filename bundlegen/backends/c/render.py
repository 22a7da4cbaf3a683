"""Runs the templates."""

import contextlib
from functools import cache
from typing import Any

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


def _wrapped(declaration: str) -> str:
    """A prototype that is too long, broken after commas and aligned behind its parenthesis."""
    if len(declaration) < 100:
        return declaration
    head, _, rest = declaration.partition("(")
    indent = " " * (len(head) + 1 if len(head) < 50 else 4)
    first, *others = rest.split(", ")
    lines = [f"{head}({first}"]
    for part in others:
        if len(lines[-1]) + len(part) < 97:
            lines[-1] += f", {part}"
        else:
            lines[-1] += ","
            lines.append(indent + part)
    return "\n".join(lines)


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
    environment.filters["wrapped"] = _wrapped
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
