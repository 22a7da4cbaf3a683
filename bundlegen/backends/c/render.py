"""Runs the templates of C."""

from functools import cache
from typing import Any

import jinja2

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
from bundlegen.backends.templates import new_environment
from bundlegen.model.interface import Record, Side
from bundlegen.plan.entries import EntryKind
from bundlegen.plan.frames import Role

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
    environment = new_environment()
    environment.globals.update(_GLOBALS)
    environment.filters["fold"] = fold
    environment.tests["record"] = lambda definition: isinstance(definition, Record)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
