"""Names of ecalls and ocalls, from the SDK's tables of bridges in an x86-64 ELF file."""

import functools
import os
from typing import BinaryIO

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_x64
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

UNREADABLE = (OSError, ValueError, KeyError, OverflowError, ELFError, ConstructError)


class _Elf:
    def __init__(self, file: BinaryIO) -> None:
        self._elf = ELFFile(file)
        self.objects: dict[int, str] = {}
        self.functions: dict[int, list[str]] = {}
        self._relocated: dict[int, int] = {}
        for section in self._elf.iter_sections():
            if isinstance(section, SymbolTableSection):
                self._add_symbols(section)
            elif isinstance(section, RelocationSection):
                self._add_relocations(section)

    def _add_symbols(self, section: SymbolTableSection) -> None:
        for symbol in section.iter_symbols():
            name = symbol.name.partition(".")[0]  # without a compiler's suffix, such as .lto_priv.0
            if symbol["st_info"]["type"] == "STT_OBJECT":
                self.objects[symbol["st_value"]] = name
            elif symbol["st_info"]["type"] == "STT_FUNC":
                self.functions.setdefault(symbol["st_value"], []).append(name)

    def _add_relocations(self, section: RelocationSection) -> None:
        for relocation in section.iter_relocations():
            if relocation["r_info_type"] == ENUM_RELOC_TYPE_x64["R_X86_64_RELATIVE"]:
                self._relocated[relocation["r_offset"]] = relocation["r_addend"]

    def word(self, address: int) -> int:
        """As it would be if the file were loaded at 0."""
        if address in self._relocated:
            return self._relocated[address]
        for offset in self._elf.address_offsets(address, 8):
            self._elf.stream.seek(offset)
            return int.from_bytes(self._elf.stream.read(8), "little")
        raise ValueError("not an address in the file")

    def bridges(self, table: int, stride: int, prefix: str) -> dict[int, str]:
        names = {}
        for number in range(self.word(table)):
            aliases = set(self.functions.get(self.word(table + 8 + stride * number), ()))
            found = [name.removeprefix(prefix) for name in aliases if name.startswith(prefix)]
            if len(found) == 1:  # a linker may have folded equal bridges into one
                names[number] = found[0]
        return names


def open_file(path: str) -> BinaryIO:
    if not os.path.isfile(path):  # opening a pipe would block
        raise ValueError("not a file")
    return open(path, "rb")


def has_symbols(path: str) -> bool:
    """Whether it still names the functions that it does not export."""
    try:
        with open_file(path) as file:
            return ELFFile(file).get_section_by_name(".symtab") is not None
    except UNREADABLE:
        return False


@functools.cache
def ecall_names(enclave_file: str) -> dict[int, str]:
    """By id; empty if the file is stripped or gone."""
    try:
        with open_file(enclave_file) as file:
            elf = _Elf(file)
            addresses = {name: address for address, name in elf.objects.items()}
            return elf.bridges(addresses["g_ecall_table"], 16, "sgx_")
    except UNREADABLE:
        return {}


@functools.cache
def ocall_names(host_file: str, table: int) -> tuple[str | None, dict[int, str]]:
    """The name of the EDL file, and the ocalls by id."""
    try:
        with open_file(host_file) as file:
            elf = _Elf(file)
            interface = elf.objects[table].removeprefix("ocall_table_")
            return interface, elf.bridges(table, 8, f"{interface}_")
    except UNREADABLE:
        return None, {}
