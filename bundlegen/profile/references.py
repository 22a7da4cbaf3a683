"""Which functions of an x86-64 ELF file call a given function, or take its address.

There is no disassembler here. Every run of bytes that would be such an instruction counts as one,
so a reference may be imagined, which errs on the safe side.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_x64
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Section, SymbolTableSection

# What stands before a 32-bit distance: a call, a jump, or an operand relative to the instruction.
_BEFORE_DISTANCE = re.compile(rb"[\xe8\xe9\x05\x0d\x15\x1d\x25\x2d\x35\x3d]|(?<=\x0f)[\x80-\x8f]")
_RELATIVE = ENUM_RELOC_TYPE_x64["R_X86_64_RELATIVE"]


class Symbol(NamedTuple):
    """A function with all its aliases. One from a shared library has the address 0."""

    address: int
    names: tuple[str, ...]


class Reference(NamedTuple):
    user: Symbol | None  # None for data, or for code that has no symbol
    next_code: bytes = b""  # the start of the following instruction


class References:
    def __init__(self, elf: ELFFile, table: SymbolTableSection) -> None:
        names, self._sizes = defaultdict(list), defaultdict[int, int](int)
        for item in table.iter_symbols():
            if item["st_info"]["type"] == "STT_FUNC" and (address := item["st_value"]):
                names[address].append(item.name.partition(".")[0])  # without .isra.0 and such
                self._sizes[address] = max(self._sizes[address], item["st_size"])
        self._starts = sorted(names)
        # Later also by the addresses of their entries in the linker's GOT and PLT.
        self._symbols = {at: Symbol(at, tuple(names[at])) for at in self._starts}
        self.to: dict[Symbol, list[Reference]] = defaultdict(list)

        sections = list(elf.iter_sections())
        got = [_addresses(section) for section in sections if section.name.startswith(".got")]
        for section in sections:
            if isinstance(section, RelocationSection) and section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
                self._read_relocations(section, elf.get_section(section["sh_link"]), got)
        code = [section for section in sections if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR]
        for section in (section for section in code if section.name.startswith(".plt")):
            for place, symbol, _ in self._scan(section):
                entry = place - (place - section["sh_addr"]) % (section["sh_entsize"] or 16)
                self._symbols[entry] = symbol
        for section in (section for section in code if not section.name.startswith(".plt")):
            for place, symbol, next_code in self._scan(section):
                self.to[symbol].append(Reference(self._function_at(place), next_code))

    def _read_relocations(
        self, section: RelocationSection, table: Section, got: list[range]
    ) -> None:
        for relocation in section.iter_relocations():
            symbol = None
            if relocation["r_info_type"] == _RELATIVE:
                symbol = self._symbols.get(relocation["r_addend"])
            elif relocation["r_info_sym"] and isinstance(table, SymbolTableSection):
                named = table.get_symbol(relocation["r_info_sym"])
                symbol = self._symbols.get(named["st_value"], Symbol(0, (named.name,)))
            if symbol and any(relocation["r_offset"] in addresses for addresses in got):
                self._symbols[relocation["r_offset"]] = symbol
            elif symbol:
                self.to[symbol].append(Reference(None))

    def _scan(self, section: Section) -> Iterator[tuple[int, Symbol, bytes]]:
        code, base = section.data(), section["sh_addr"]
        for match in _BEFORE_DISTANCE.finditer(code):
            end = match.end() + 4
            distance = int.from_bytes(code[match.end() : end], "little", signed=True)
            if symbol := self._symbols.get(base + end + distance):
                yield base + match.start(), symbol, code[end : end + 2]

    def _function_at(self, address: int) -> Symbol | None:
        index = bisect_right(self._starts, address) - 1
        if index < 0 or address >= self._starts[index] + self._sizes[self._starts[index]]:
            return None
        return self._symbols[self._starts[index]]


def _addresses(section: Section) -> range:
    return range(section["sh_addr"], section["sh_addr"] + section["sh_size"])
