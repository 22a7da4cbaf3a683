"""Tells the EDL files that come with Intel's SDK from the user's own."""

import os

# Projects often keep a copy of these, so the name counts wherever the file lies.
_NAMES = frozenset(
    f"sgx_{library}.edl"
    for library in (
        *("tstdc", "tswitchless", "pthread", "tprotected_fs", "tkey_exchange"),
        *("ttls", "tae_service", "dcap_tvl", "tsgxssl"),
    )
)


def is_sdk_file(path: str) -> bool:
    folder, name = os.path.split(os.path.realpath(path))
    return name in _NAMES or os.path.isfile(os.path.join(folder, "sgx_edger8r.h"))
