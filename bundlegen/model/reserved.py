"""Names that C, its headers or the generated code have taken."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bundlegen.model.interface import Function, Side
from bundlegen.syntax.lexer import SYSTEM_MACROS

C_KEYWORDS = frozenset(
    {"auto", "break", "case", "continue", "default", "do", "else", "extern", "for", "goto", "if"}
    | {"inline", "register", "restrict", "return", "sizeof", "static", "switch", "typedef"}
    | {"volatile", "while", "_Alignas", "_Alignof", "_Atomic", "_Bool", "_Complex", "_Generic"}
    | {"_Imaginary", "_Noreturn", "_Static_assert", "_Thread_local"}
)
# What the headers that every generated file includes define as numbers.
STANDARD_CONSTANT = re.compile(r"NULL|true|false|\w+_(MAX|MIN)|SGX_\w+|E[A-Z0-9_]+|WEOF")

# Every name that `stub_names` can give.
STUB_VARIABLES = frozenset({"eid", "retval", "status", "ms", "pms"})
# Every ending that `extra_names` can give.
GENERATED_SUFFIXES = (
    *("batch", "async", "node", "map"),
    *("cache_counters", "invalidate", "invalidate_all"),
)

_MACROS = frozenset({"NULL", "errno", "SIZE_MAX", "SGX_SUCCESS", "SGX_CDECL"})
# Functions and types that generated code declares through its headers and then relies on.
_LIBRARY = frozenset(
    {"malloc", "calloc", "realloc", "free", "abort", "memcpy", "memset", "memcmp", "memmove"}
    | {"strlen", "wcslen", "memcpy_s", "memcpy_verw", "memcpy_verw_s", "memset_verw"}
    | {"sgx_status_t", "sgx_enclave_id_t", "sgx_ecall", "sgx_ocall", "sgx_ocalloc", "sgx_ocfree"}
    | {"sgx_is_within_enclave", "sgx_is_outside_enclave", "g_ecall_table", "g_dyn_entry_table"}
)


class StubNames(NamedTuple):
    parameters: set[str]  # what no parameter of the function may be called
    functions: set[str]  # what the function itself may not be called


def reservation(name: str, file_scope: bool) -> str | None:
    """Why a declaration cannot have this name, as the end of a sentence."""
    if name in C_KEYWORDS:
        return "is a keyword of C"
    if name.startswith(("bundlegen_", "BUNDLEGEN_")):
        return f"starts with `{name[:10]}`, which is reserved"
    if name in SYSTEM_MACROS:
        return "is a macro that gcc and clang define as 1"
    if name in _MACROS:
        return "is a macro in the generated C"
    if file_scope and name in _LIBRARY:
        return "is already declared in the generated C"
    return None


def stub_names(function: Function) -> StubNames:
    """For an unmarked function, just the names that break the C of sgx_edger8r."""
    trusted = function.side is Side.TRUSTED
    parameters = {"status", "ms"}
    if trusted or function.marked:
        parameters.add("eid")
    if function.marked or not function.result.is_void:
        parameters.add("retval")

    has_block = bool(function.parameters or function.propagate_errno) or not function.result.is_void
    functions = {"pms"}
    if trusted or function.marked:
        functions.add("status")
    if has_block or function.marked:
        functions.add("ms")
    return StubNames(parameters, functions)


def extra_names(function: Function, stub: str, graphs: bool) -> Iterator[tuple[Side, str]]:
    """What a mark generates besides `stub`, each with the side on which it is declared."""
    if function.side is Side.UNTRUSTED:
        cached = ("cache_counters", "invalidate", "invalidate_all") if function.memoize else ()
        yield from ((Side.TRUSTED, f"{stub}_{suffix}") for suffix in ("batch", "async", *cached))
        return
    suffixes = ["batch", "async", *(["node", "map"] if graphs else [])]
    if function.memoize:
        suffixes.append("cache_counters")
        yield Side.TRUSTED, f"{function.name}_invalidate"
        yield Side.TRUSTED, f"{function.name}_invalidate_all"
    yield from ((Side.UNTRUSTED, f"{stub}_{suffix}") for suffix in suffixes)
