"""Whether a built enclave keeps state for each thread, which a worker would not share.

The SDK's libraries bring thread-locals and thread functions into enclaves that never ask for them,
so what counts is a use by other code.
"""

import os
import re
from collections.abc import Collection
from datetime import datetime

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from bundlegen.edl.eligibility import Facts
from bundlegen.model.interface import Side
from bundlegen.profile.measure import Measurements
from bundlegen.profile.references import References, Symbol
from bundlegen.profile.symbols import UNREADABLE, open_file

_IDENTITY = re.compile(
    r"sgx_thread_self|pthread_(self|key_create|[gs]etspecific)|gettid|thrd_current|tss_[gs]et"
)
_LOCK = re.compile(
    r"(sgx_thread|pthread)_(mutex|rwlock)_(try|timed|clock)?(rd|wr)?(un)?lock"
    r"|mtx_(try|timed|un)?lock"
    r"|_ZNSt3__1\d+(recursive_|shared_)?(timed_)?mutex\d+(try_|un)?lock\w*"
)
_ERRNO = re.compile(r"__errno|__errno_location|get_errno_addr")
_STORE_CONSTANT = b"\xc7\x00"  # movl $N, (%rax): this sets errno, and does not read it

# Library functions that use the above, and leave nothing behind that a later ecall relies on.
_SELF_CONTAINED = re.compile(
    r"(sgx_thread|pthread)_(cond_(timed)?wait|(mutex|rwlock)_(init|destroy))"
    r"|pthread_(create|join|exit|once)|_pthread_thread_run|_Z\d+_pthread_\w+"
    r"|(dl)?(malloc|calloc|realloc|free|memalign|posix_memalign|malloc_usable_size)|aligned_alloc"
    r"|sgx_(alloc|free|tprotect)_rsrv_mem(_ex)?|sgx_read_rand|strn?dup"
    r"|(str|wcs)to(u?ll?|[iu]max|f|l?d)|strerror(_r)?|asctime(_r)?|__\w+_D2A|__strtodg"
    r"|(mem(cpy|move|set)(_verw)?|(str|wcs)n?(cat|cpy))_s|_{0,2}v?[fs]?n?w?printf(_s)?|_s?w?output_s"
    r"|_ZNSt3__1(\d+sto[a-z]+E|8__sp_mut|11__call_once)\w+|__cxa_guard_\w+"
    r"|_ZN17protected_fs_file\w+|_ZL18sgx_fopen_internal\w+|_ZN8tcmalloc\w+"
    r"|(sgx_)?bundlegen_(?!\w+_of_)\w+"
)
_SDK_THREAD_LOCAL = re.compile(r"pthread_info_tls|_ZZ?N8tcmalloc\w+|_TLS_MODULE_BASE_")


def traced_facts(measurements: Measurements, interface: str) -> Facts:
    """What a trace knows of one interface. Only a file that was read can clear its enclave."""
    declared = [
        f for item in measurements.interfaces if item.name == interface for f in item.functions
    ]
    called = [
        f.callee.model for f in measurements.functions.values() if f.callee.interface == interface
    ]
    functions = declared or called
    ocalls = {function.name for function in functions if function.side is Side.UNTRUSTED}
    files = sorted(measurements.enclave_files.get(interface) or [""])
    signs = (_of_file(file, measurements, ocalls) for file in files)
    return Facts(functions, thread_state=next(filter(None, signs), ""))


def _unknown(subject: str, predicate: str) -> str:
    return f"{subject} {predicate}, so nothing shows that the enclave has no state for each thread"


def _of_file(path: str, measurements: Measurements, ocalls: Collection[str]) -> str:
    name = os.path.basename(path) or "the enclave's file"
    try:
        with open_file(path) as file:
            if os.fstat(file.fileno()).st_ctime > _end_of(measurements):
                return _unknown(name, "has changed since the trace")
            elf = ELFFile(file)
            table = elf.get_section_by_name(".symtab")
            # Stripping only the local symbols takes the table of ecalls too.
            if not isinstance(table, SymbolTableSection) or not _has(table, "g_ecall_table"):
                return _unknown(name, "is stripped")
            if _has(table, "bundlegen_sim_link") and not _has(table, "sgx_thread_self"):
                return _unknown(name, "was optimized together with the simulator")
            return _thread_local(elf, table) or _use(References(elf, table), ocalls)
    except UNREADABLE:
        return _unknown(name, "cannot be read")


def _has(table: SymbolTableSection, name: str) -> bool:
    return bool(table.get_symbol_by_name(name))


def _end_of(measurements: Measurements) -> float:
    """At the latest. The start is rounded down to a second, and a trace may have been copied."""
    run = measurements.run
    by_clock = datetime.fromisoformat(run.started).timestamp() + 1 + run.duration_ns / 1e9
    return min(by_clock, measurements.stored)


def _thread_local(elf: ELFFile, table: SymbolTableSection) -> str:
    size = sum(segment["p_memsz"] for segment in elf.iter_segments("PT_TLS"))
    if not size:
        return ""
    for symbol in table.iter_symbols():
        if symbol["st_info"]["type"] == "STT_TLS":
            if not _SDK_THREAD_LOCAL.fullmatch(symbol.name):
                return f"the enclave has the thread-local `{symbol.name}`"
            size -= symbol["st_size"]
    return "the enclave has thread-locals" if size > 0 else ""


def _use(references: References, ocalls: Collection[str]) -> str:
    for pattern, meaning in (
        (_IDENTITY, "which differs from thread to thread"),
        (_LOCK, "and a lock may be held from one ecall to the next"),
        (_ERRNO, "which a worker keeps from one ecall to the next"),
    ):
        for symbol in (symbol for symbol in references.to if _is(symbol, pattern)):
            for user, next_code in references.to[symbol]:
                # The stub of an ocall with `propagate_errno` only sets it.
                is_stub = user and any(name in ocalls for name in user.names)
                if pattern is _ERRNO and (is_stub or next_code == _STORE_CONSTANT):
                    continue
                if not _is_library(user, references):
                    who = f"`{user.names[0]}` in the enclave" if user else "the enclave"
                    what = "errno" if pattern is _ERRNO else symbol.names[0]
                    return f"{who} uses `{what}`, {meaning}"
    return ""


def _is(symbol: Symbol, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(name) for pattern in patterns for name in symbol.names)


def _is_library(function: Symbol | None, references: References) -> bool:
    """Whether it is a known library function, or a helper that only those can reach."""
    pending, seen = [function], {function}
    while pending:
        current = pending.pop()
        if current and _is(current, _SELF_CONTAINED, _IDENTITY, _LOCK, _ERRNO):
            continue
        if not current or not references.to.get(current):
            return False
        users = {reference.user for reference in references.to[current]} - seen
        seen |= users
        pending += users
    return True
