"""The C of a bundle's body: `statements` lowers the model to `steps`, and `printer` prints them."""

from collections.abc import Mapping

from bundlegen.backends.c.bundles.printer import RESUME_LINES, print_steps
from bundlegen.backends.c.bundles.statements import lower_body
from bundlegen.model.interface import Function

__all__ = ["RESUME_LINES", "print_body"]


def print_body(bundle: Function, functions: Mapping[str, Function]) -> list[str]:
    """The lines between the braces of the body's function."""
    return print_steps(lower_body(bundle, functions))
