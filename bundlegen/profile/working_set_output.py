"""An enclave's working set, as data for JSON and as a table."""

from typing import Any

from bundlegen.profile.accessed_bits import PAGE
from bundlegen.profile.enclave_memory import KINDS
from bundlegen.profile.spool import as_unicode
from bundlegen.profile.working_set import Enclave


def as_data(enclave: Enclave) -> dict[str, Any]:
    """Each number of the result is in pages."""
    identity = {"file": as_unicode(enclave.file), "pid": enclave.pid, "eid": enclave.eid}
    if enclave.error:
        return {**identity, "error": enclave.error}
    touched, size = dict.fromkeys(KINDS, 0), dict.fromkeys(KINDS, 0)
    stacks = []
    for region, pages in enclave.touched.items():
        touched[region.kind] += pages
        size[region.kind] += region.pages
        if region.kind == "stack":
            stacks.append({"touched": pages, "size": region.pages})
    return {
        **identity,
        "touched": {**touched, "total": sum(touched.values())},
        "size": {**size, "total": sum(size.values())},
        "stacks": stacks,
    }


def as_text(data: dict[str, Any]) -> str:
    name = f"{data['file']} (process {data['pid']}, enclave {data['eid']})".lstrip()
    if "error" in data:
        return f"error: no working set for {name}: {data['error']}"
    lines = [f"working set of {name}", _row("", "touched pages", "KiB", "of pages", "KiB")]
    for kind, size in data["size"].items():
        if size:
            touched = data["touched"][kind]
            numbers = (touched, _kib(touched), size, _kib(size))
            lines.append(_row(kind, *(f"{number:,}" for number in numbers)))
    used = [stack["touched"] for stack in data["stacks"] if stack["touched"]]
    if used:
        lines.append(
            f"  stacks used: {len(used)} of {len(data['stacks'])}; the most touched on one: "
            f"{_kib(max(used)):,} of {_kib(data['stacks'][0]['size']):,} KiB"
        )
    return "\n".join(lines)


def _kib(pages: int) -> int:
    return pages * PAGE // 1024


def _row(kind: str, *cells: str) -> str:
    return f"  {kind:<6}" + "".join(f"{cell:>14}" for cell in cells)
