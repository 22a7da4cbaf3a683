"""Collects steps, and knows what holds at the point that they have reached."""

from collections.abc import Iterator, Set
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from bundlegen.backends.c.bundles import steps, values
from bundlegen.backends.c.bundles.values import Value
from bundlegen.diagnostics import Span
from bundlegen.model.types import CType

Access = tuple[str, values.Literal | values.Local]  # an array or a buffer, and an index


class Declared(NamedTuple):
    type: CType
    length: int | None  # of a local array, if the EDL shows it


class Builder:
    def __init__(self, span: Span, may_have_macros: bool) -> None:
        self.may_have_macros = may_have_macros  # which could change any variable unseen
        self.span = span  # of the statement in hand
        self.steps: list[steps.Step] = []
        self.locals: dict[str, Declared] = {}  # the variables in scope
        # The accesses that every path to this point has checked, each with the checked index.
        self.checked: dict[Access, Value] = {}
        self._numbers = count(1)

    def add(self, step: steps.Step) -> None:
        self.steps.append(step)

    def temporary(self, purpose: str) -> values.Temporary:
        return values.Temporary(purpose, next(self._numbers))

    def label(self) -> steps.Label:
        return steps.Label(next(self._numbers))

    def define(self, purpose: str, value: Value, ctype: CType | None = None) -> values.Temporary:
        variable = self.temporary(purpose)
        self.add(steps.Define(self.span, variable, ctype, value))
        return variable

    def save(self, value: Value, ctype: CType | None = None) -> Value:
        """The value as it is now, whatever later steps change."""
        if isinstance(value, values.Literal | values.Temporary):
            return value
        if ctype and ctype.base in self.locals:
            ctype = None  # a variable hides the type's name
        if ctype is None and isinstance(value, values.Member | values.External):
            value = values.Apply(values.Helper.PROMOTE, (value,))  # it may be a bit-field
        return self.define("value", value, ctype)

    def atom(self, value: Value) -> Value:
        """The value in a form that a check and the step after it can both name."""
        return value if isinstance(value, values.Local) else self.save(value)

    def declare(self, name: str, ctype: CType, length: int | None = None) -> None:
        self.locals[name] = Declared(ctype, length)
        self.checked = {key: index for key, index in self.checked.items() if key[0] != name}
        self.forget({name})

    def forget(self, written: Set[str]) -> None:
        """Drops the checks of indexes that have changed."""
        self.checked = {
            (array, index): checked
            for (array, index), checked in self.checked.items()
            if isinstance(index, values.Literal) or index.name not in written
        }

    @contextmanager
    def nested(self) -> Iterator[list[steps.Step]]:
        """Collects the steps of a block. What it declares or checks counts only inside it."""
        outer_steps, outer_locals, outer_checked = self.steps, self.locals, self.checked
        span = self.span
        self.steps, self.locals, self.checked = [], dict(outer_locals), dict(outer_checked)
        yield self.steps
        self.steps, self.locals, self.span = outer_steps, outer_locals, span
        self.checked = {
            key: index for key, index in outer_checked.items() if self.checked.get(key) == index
        }
