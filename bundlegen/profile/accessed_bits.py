"""Counts the pages that a process has touched, by the accessed bits in /proc/PID/smaps.

runtime/trace/accessed_bits.c clears the bits.
"""

import ctypes
import mmap
import os
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bundlegen.profile import TraceError

PAGE = 4096
RANGE = struct.Struct("<QQii")  # a trace_range

_MAPPING = re.compile(
    rb"^([0-9a-f]+)-([0-9a-f]+) (\S{4}) \S+ \S+ (\d+).*?"
    rb"^Rss: +(\d+).*?^Referenced: +(\d+).*?^AnonHugePages: +(\d+)",
    re.MULTILINE | re.DOTALL,
)
_PROTECTIONS = {"r": mmap.PROT_READ, "w": mmap.PROT_WRITE, "x": mmap.PROT_EXEC}


class Mapping(NamedTuple):
    start: int
    end: int
    permissions: str
    inode: int  # 0 without a file
    # In bytes:
    resident: int
    touched: int
    huge: int

    @property
    def protection(self) -> int:
        return sum(_PROTECTIONS.get(letter, 0) for letter in self.permissions)


def read_mappings(pid: int) -> list[Mapping]:
    found = _MAPPING.findall(Path(f"/proc/{pid}/smaps").read_bytes())
    return [
        Mapping(int(start, 16), int(end, 16), mode.decode(), int(inode), *map(_from_kb, sizes))
        for start, end, mode, inode, *sizes in found
    ]


def _from_kb(digits: bytes) -> int:
    return int(digits) * 1024


def _overlapping(mappings: Sequence[Mapping], start: int, end: int) -> list[Mapping]:
    return [mapping for mapping in mappings if mapping.start < end and start < mapping.end]


def ranges_to_clear(
    mappings: Sequence[Mapping], start: int, end: int, advice: int
) -> Iterator[bytes]:
    for mapping in _overlapping(mappings, start, end):
        if mapping.permissions.endswith("s"):
            raise TraceError("its memory is shared between processes, as with BUNDLEGEN_SIM_FORK")
        if mapping.protection & mmap.PROT_READ:
            first, last = max(start, mapping.start), min(end, mapping.end)
            yield RANGE.pack(first, last - first, mapping.protection, advice)


def touched_pages(mappings: Sequence[Mapping], start: int, end: int) -> int:
    """Refuses to count where the sum would not be exact."""
    inside = _overlapping(mappings, start, end)
    if sum(mapping.end - mapping.start for mapping in inside) != end - start or any(
        mapping.start < start or end < mapping.end for mapping in inside
    ):
        raise TraceError("its mappings changed during the run")
    for mapping in inside:
        if mapping.huge:
            raise TraceError("it lies in huge pages")
        if mapping.protection & mmap.PROT_READ and mapping.resident < mapping.end - mapping.start:
            raise TraceError("some of its pages left memory during the run")
    return sum(mapping.touched for mapping in inside) // PAGE


def check_kernel(library: Path) -> None:
    """Counts a known number of pages, since some kernels and sandboxes only pretend to."""
    pages, touched = 16, 5
    with mmap.mmap(-1, pages * PAGE, flags=mmap.MAP_PRIVATE) as memory:
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        memory.madvise(mmap.MADV_DONTFORK)  # parts it from its neighbours
        whole = RANGE.pack(start, len(memory), mmap.PROT_READ | mmap.PROT_WRITE, mmap.MADV_RANDOM)
        clear = ctypes.CDLL(str(library)).bundlegen_trace_clear_accessed
        failure = clear(whole, ctypes.c_size_t(1))
        memory[: touched * PAGE] = bytes(touched * PAGE)
        counted = [m.touched for m in read_mappings(os.getpid()) if m.start == start]
    if failure or counted != [touched * PAGE]:
        raise TraceError("this kernel does not count touched pages; that needs Linux 5.4 or later")


def pages_scanned_for_swap() -> int:
    """It rises when Linux is short of memory, and clears accessed bits for its own use."""
    found = re.search(r"^pgscan_anon (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE)
    return int(found[1]) if found else 0
