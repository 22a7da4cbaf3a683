"""Names of ecalls and ocalls, from the SDK's tables of bridges in an x86-64 ELF file."""

import functools
import mmap
import os
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

_SYMBOLS, _RELOCATIONS, _NO_BITS, _DYNAMIC_SYMBOLS = 2, 4, 8, 11
_RELATIVE = 8
_OBJECT, _FUNCTION = 1, 2
_UNREADABLE = (OSError, ValueError, IndexError, KeyError, OverflowError, struct.error)


class _Section(NamedTuple):
    type: int
    address: int
    offset: int
    size: int
    link: int


class _Elf:
    def __init__(self, path: str) -> None:
        if not os.path.isfile(path):
            raise ValueError("not a file")
        with open(path, "rb") as file:
            self._data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        if self._data[:6] != b"\x7fELF\x02\x01":
            raise ValueError("not a 64-bit ELF file")
        start, size, count = struct.unpack_from("<40xQ10xHH", self._data)
        self._sections = [
            _Section(*struct.unpack_from("<4xI8xQQQI", self._data, start + size * i))
            for i in range(count)
        ]
        self.objects: dict[int, str] = {}
        self.functions: dict[int, list[str]] = {}
        for section, (name, info, address) in self._rows("<IB3xQ8x", _SYMBOLS, _DYNAMIC_SYMBOLS):
            start = self._sections[section.link].offset + name
            text = self._data[start : self._data.find(b"\0", start)].decode(errors="replace")
            text = text.partition(".")[0]  # a compiler's suffix, such as .lto_priv.0
            if info & 15 == _OBJECT:
                self.objects[address] = text
            elif info & 15 == _FUNCTION:
                self.functions.setdefault(address, []).append(text)
        relocations = (row for _, row in self._rows("<QQq", _RELOCATIONS))
        self._relocated = {place: to for place, kind, to in relocations if kind == _RELATIVE}

    def _rows(self, layout: str, *types: int) -> Iterator[tuple[_Section, tuple[Any, ...]]]:
        for section in self._sections:
            if section.type in types:
                content = self._data[section.offset : section.offset + section.size]
                yield from ((section, row) for row in struct.iter_unpack(layout, content))

    def word(self, address: int) -> int:
        """As it would be if the file were loaded at 0."""
        if address in self._relocated:
            return int(self._relocated[address])
        for section in self._sections:
            inside = address - section.address
            if section.address and section.type != _NO_BITS and 0 <= inside < section.size:
                return int(struct.unpack_from("<Q", self._data, section.offset + inside)[0])
        raise ValueError("not an address in the file")

    def bridges(self, table: int, stride: int, prefix: str) -> dict[int, str]:
        names = {}
        for number in range(self.word(table)):
            aliases = set(self.functions.get(self.word(table + 8 + stride * number), ()))
            found = [name.removeprefix(prefix) for name in aliases if name.startswith(prefix)]
            if len(found) == 1:  # a linker may have folded equal bridges into one
                names[number] = found[0]
        return names


@functools.cache
def ecall_names(enclave_file: str) -> dict[int, str]:
    """By id; empty if the file is stripped or gone."""
    try:
        elf = _Elf(enclave_file)
        addresses = {name: address for address, name in elf.objects.items()}
        return elf.bridges(addresses["g_ecall_table"], 16, "sgx_")
    except _UNREADABLE:
        return {}


@functools.cache
def ocall_names(host_file: str, table: int) -> tuple[str | None, dict[int, str]]:
    """The name of the EDL file, and the ocalls by id."""
    try:
        elf = _Elf(host_file)
        interface = elf.objects[table].removeprefix("ocall_table_")
        return interface, elf.bridges(table, 8, f"{interface}_")
    except _UNREADABLE:
        return None, {}
