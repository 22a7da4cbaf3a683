"""The structs and constants that a bundle can name, since the EDL's headers show them to both."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from bundlegen.model.interface import Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.frontend.reader import generated_name
from bundlegen.suggest.frontend.units import Record, Unit


class Headers:
    def __init__(self, project: Project, unit: Unit) -> None:
        """`unit` is the host's source that the types come from."""
        interface = project.interface
        self._unit, self._enclave = unit, project.sides[Side.TRUSTED].program.units
        self._included = set(map(os.path.basename, interface.includes))
        self._generated = generated_name(interface, Side.UNTRUSTED, ".h")

    def record(self, ctype: ir.Type) -> Record | None:
        """None unless the enclave is seen to lay it out in the same way."""
        record = self._unit.records.get(ctype.name)
        if not record or os.path.basename(record.file) not in {*self._included, self._generated}:
            return None
        layouts = [
            list(_layout(other.type, unit))
            for unit in self._enclave
            for other in unit.records.values()
            if other.name == record.name
        ]
        own = list(_layout(ctype, self._unit))
        is_shared = layouts and None not in own and all(layout == own for layout in layouts)
        return record if is_shared else None

    def defines(self, name: str, value: int) -> bool:
        """Whether a header defines the name as this number, and in no other way."""
        return name.isidentifier() and re.findall(
            rf"(?m)^\s*#\s*(?:define|undef)\s+{name}\b[ \t]*(.*?)\s*(?:/[/*].*)?$", self._text
        ) == [str(value)]

    @cached_property
    def _text(self) -> str:
        paths = sorted(p for p in self._unit.files if os.path.basename(p) in self._included)
        return "\n".join(Path(path).read_text("latin-1") for path in paths)


def _layout(ctype: ir.Type, unit: Unit) -> Iterator[object]:
    """With None for a part that is more than numbers."""
    yield ctype.kind, ctype.size, ctype.is_signed
    if ctype.kind is ir.Kind.ARRAY and ctype.element:
        yield from _layout(ctype.element, unit)
    elif record := unit.records.get(ctype.name):
        for field in record.fields:
            yield field.name, field.offset
            yield from _layout(field.type, unit)
    elif not ctype.is_number:
        yield None
