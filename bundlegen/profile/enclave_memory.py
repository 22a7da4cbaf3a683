"""Where a simulated enclave has its code, data, heap and stacks."""

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from bundlegen.profile import TraceError
from bundlegen.profile.accessed_bits import PAGE, Mapping
from bundlegen.profile.symbols import open_file

KINDS = ("code", "data", "heap", "stack", "other")

# The metadata that sgx_sign stores in the enclave's file has a table of all but the ELF segments.
_METADATA_MAGIC = struct.pack("<Q", 0x86A80294635D0E4C)
_PLACE_OF_TABLE = struct.Struct("<1880xII")  # offset, size
_ENTRY = struct.Struct("<HHIQ16x")  # id, attributes, pages, offset
_IS_GROUP = 1 << 12  # in an id; the numbers are then: entries to repeat, times, step
_IS_LOADED = 1  # in the attributes; guard pages and those that only hardware can add lack it
_KIND_BY_ID = {1: "heap", 2: "heap", 3: "heap", 7: "stack", 8: "stack"}


class Region(NamedTuple):
    kind: str
    start: int
    end: int

    @property
    def pages(self) -> int:
        return (self.end - self.start) // PAGE

    def moved(self, distance: int) -> "Region":
        return Region(self.kind, self.start + distance, self.end + distance)


def simulator_regions(
    path: str, mappings: Sequence[Mapping], base: int, arena: int, heap: int, heap_size: int
) -> list[Region]:
    """The arena has the stacks, between guard pages, and then the heap."""
    with open_file(path) as file:
        regions = [region.moved(base) for region in _segments(ELFFile(file))]
    for mapping in mappings:
        if arena <= mapping.start < heap and mapping.protection:
            regions.append(Region("stack", mapping.start, min(mapping.end, heap)))
    return _joined([*regions, Region("heap", heap, heap + heap_size)])


def sdk_regions(
    path: str, mappings: Sequence[Mapping], pid: int, taken: Sequence[Region]
) -> list[Region]:
    """`taken` has the regions of the process's other enclaves."""
    with open_file(path) as file:
        elf = ELFFile(file)
        symbols = elf.get_section_by_name(".dynsym")
        if not (
            isinstance(symbols, SymbolTableSection)
            and symbols.get_symbol_by_name("g_global_data_sim")
        ):
            raise TraceError("SGX hardware is not supported; build it with SGX_MODE=SIM")
        regions = _joined([*_segments(elf), *_signed_regions(elf)])
        base = _find_base(elf, mappings, pid, taken)
    return [region.moved(base) for region in regions]


def _segments(elf: ELFFile) -> Iterator[Region]:
    for segment in elf.iter_segments("PT_LOAD"):
        start, end = segment["p_vaddr"], segment["p_vaddr"] + segment["p_memsz"]
        kind = "code" if segment["p_flags"] & P_FLAGS.PF_X else "data"
        yield Region(kind, start - start % PAGE, end + -end % PAGE)


def _signed_regions(elf: ELFFile) -> list[Region]:
    section = elf.get_section_by_name(".note.sgxmeta")
    note = section.data() if section else b""
    if _METADATA_MAGIC not in note:
        raise TraceError("its file has no metadata of sgx_sign")
    metadata = note[note.index(_METADATA_MAGIC) :]
    offset, size = _PLACE_OF_TABLE.unpack_from(metadata)
    by_entry: list[list[Region]] = []
    for number, *fields in _ENTRY.iter_unpack(metadata[offset : offset + size]):
        if number & _IS_GROUP:
            entries, times, step = fields
            group = [region for entry in by_entry[-entries:] for region in entry]
            by_entry.append([r.moved(step * n) for n in range(1, times + 1) for r in group])
        else:
            attributes, pages, start = fields
            region = Region(_KIND_BY_ID.get(number, "other"), start, start + pages * PAGE)
            by_entry.append([region] if attributes & _IS_LOADED else [])
    return [region for entry in by_entry for region in entry]


def _find_base(elf: ELFFile, mappings: Sequence[Mapping], pid: int, taken: Sequence[Region]) -> int:
    """The SDK does not tell, so this looks for a new copy of the file's program headers."""
    code = next(region for region in _segments(elf) if region.kind == "code")
    elf.stream.seek(elf["e_phoff"])
    headers = elf.stream.read(elf["e_phnum"] * elf["e_phentsize"])
    candidates = [
        mapping.start - code.start
        for mapping in mappings
        if "x" in mapping.permissions
        and not mapping.inode
        and mapping.end - mapping.start == code.end - code.start
        and not any(region.start <= mapping.start < region.end for region in taken)
    ]
    bases = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for base in candidates:
            if any(mapping.start <= base < mapping.end for mapping in mappings if mapping.resident):
                memory.seek(base + elf["e_phoff"])
                if memory.read(len(headers)) == headers:
                    bases.append(base)
    if len(bases) != 1:
        raise TraceError("it was not found in the program's memory")
    return bases[0]


def _joined(regions: Sequence[Region]) -> list[Region]:
    """In order, without empty ones, and with neighbours of one kind as one."""
    joined: list[Region] = []
    for region in sorted(regions, key=lambda region: region.start):
        if joined and joined[-1].kind == region.kind and joined[-1].end >= region.start:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, region.end))
        elif region.pages:
            joined.append(region)
    return joined
