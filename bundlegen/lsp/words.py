"""What the language's own words mean, for completion and hover."""

PARAMETER_ATTRIBUTES = {
    "in": "Copies the buffer to the callee before the call.",
    "out": "Gives the callee a zeroed buffer, and copies it back after the call.",
    "user_check": "Passes the bare address. Nothing is checked or copied.",
    "size": "The size in bytes; with `count`, of one element.",
    "count": "The number of elements.",
    "length": "Copies back only this much: `return`, or an `[out]` integer. Needs a mark.",
    "string": "A terminated `char` string, measured by the caller.",
    "wstring": "A terminated `wchar_t` string, measured by the caller.",
    "isptr": "This type from a header is a pointer.",
    "isary": "This type from a header is an array.",
    "readonly": "This `isptr` type points to const.",
}
MARKS = {
    "bundle": "Runs on a worker when that pays, and gets batches, streams and graph nodes.",
    "memoize": "`bundle`, and results are cached on the caller's side.",
    "invalidates": "`bundle`, and the named cache entries are dropped after each call.",
}
ECALL_ATTRIBUTES = {
    **MARKS,
    "lazy": "`bundle`, and a call waits to cross with its thread's next one.",
    "prefetches": "`bundle`, and the named memoized calls are made and cached after each call.",
}
OCALL_ATTRIBUTES = {
    **MARKS,
    **dict.fromkeys(("cdecl", "stdcall", "fastcall"), "A calling convention, for Windows."),
    "dllimport": "The host's function comes from a DLL, on Windows.",
}
IMPORT_ATTRIBUTES = {
    **ECALL_ATTRIBUTES,
    "spin": "The SDK's locks spin briefly in the enclave before they sleep.",
}
MARK_ARGUMENTS = {
    "bundle": {
        "direct": "Always runs on the caller's thread.",
        "defer": "The ocall waits in a queue until its thread next leaves the enclave.",
    },
    "memoize": {"capacity": "The number of entries.", "policy": "Which entry is evicted."},
}
POLICIES = {"lru": "Evicts an entry that has not been hit lately.", "fifo": "Evicts the oldest."}
OCALL_SUFFIXES = {
    "allow": "The ecalls that the host may make during this ocall.",
    "propagate_errno": "Copies the host's `errno` into the enclave.",
}
SUFFIXES = {"transition_using_threads": "Intel's switchless calls. Cannot be combined with a mark."}
ITEMS = {
    "trusted": "Ecalls: functions of the enclave.",
    "untrusted": "Ocalls: functions of the host.",
    "bundle": "Several marked calls that cross once.",
    "from": "Imports the functions of another EDL file.",
    "include": "Puts a C header into the generated headers.",
    "option": "A setting for the whole enclave, also when this file is imported.",
}
OPTIONS = {"no_graphs": "Leaves out graphs, and their interpreter in the enclave."}
PUBLIC = {"public": "The host may call this at any time, not only during an ocall."}
STATEMENTS = ("if", "else", "for", "while", "do", "break", "continue", "return", "sizeof")

MEANINGS = {
    **ITEMS,
    **OPTIONS,
    **PARAMETER_ATTRIBUTES,
    **IMPORT_ATTRIBUTES,
    **OCALL_ATTRIBUTES,
    **MARK_ARGUMENTS["bundle"],
    **MARK_ARGUMENTS["memoize"],
    **POLICIES,
    **OCALL_SUFFIXES,
    **SUFFIXES,
    **PUBLIC,
}
