"""Tells the EDL files and functions that come with Intel's SDK from the user's own."""

import os
import re

from bundlegen.model.interface import Function

# Projects often keep a copy of these, so the name counts wherever the file lies.
_NAMES = frozenset(
    f"sgx_{library}.edl"
    for library in (
        *("tstdc", "tswitchless", "pthread", "tprotected_fs", "tkey_exchange"),
        *("ttls", "tae_service", "dcap_tvl", "tsgxssl"),
    )
)
# What those files declare. A trace knows a function's name, but not its file.
_FUNCTIONS = re.compile(
    r"sl_init_switchless|sl_run_switchless_tworker|sgx_thread_\w+_ocall|pthread_\w+_ocall"
    r"|sgx_oc_cpuidex|u_sgxprotectedfs_\w+|u_sgxssl_\w+"
    r"|sgx_ra_get_ga|sgx_ra_proc_msg2_trusted|sgx_ra_get_msg3_trusted"
)


def is_sdk_file(path: str) -> bool:
    folder, name = os.path.split(os.path.realpath(path))
    return name in _NAMES or os.path.isfile(os.path.join(folder, "sgx_edger8r.h"))


def is_sdk_function(function: Function) -> bool:
    """By its file, or by its name if the file is not known."""
    if function.span.file:
        return is_sdk_file(function.span.file)
    return bool(_FUNCTIONS.fullmatch(function.name))
