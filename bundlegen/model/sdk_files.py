"""Tells the EDL files and functions that come with Intel's SDK from the user's own."""

import os
import re

from bundlegen.model.interface import Function
from bundlegen.resources import RUNTIME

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
    r"sl_init_switchless|sl_run_switchless_tworker|sgx_thread_\w+_ocall|sgx_oc_cpuidex"
    r"|pthread_(wait_timeout|create|wakeup)_ocall|u_sgxprotectedfs_\w+|u_sgxssl_\w+"
    r"|sgx_ra_(get_ga|proc_msg2_trusted|get_msg3_trusted)"
)


# The ocalls behind the SDK's locks, with the types of the result and the parameters.
EVENT_OCALLS = {
    "sgx_thread_wait_untrusted_event_ocall": ("int", "const void *"),
    "sgx_thread_set_untrusted_event_ocall": ("int", "const void *"),
    "sgx_thread_setwait_untrusted_events_ocall": ("int", "const void *", "const void *"),
    "sgx_thread_set_multiple_untrusted_events_ocall": ("int", "const void **", "size_t"),
}
_SLEEPS_OR_WAKES = re.compile(r"sgx_thread_\w+_events?_ocall|pthread_(wait_timeout|wakeup)_ocall")


def sleeps_or_wakes(ocall: str) -> bool:
    """Whether it is one of those with which the SDK puts a TCS to sleep or wakes it."""
    return bool(_SLEEPS_OR_WAKES.fullmatch(ocall))


def runs_threads(name: str) -> bool:
    """Whether the SDK starts, stops or wakes its own threads with this function."""
    starts = ("pthread_create_ocall", "sl_init_switchless", "sl_run_switchless_tworker")
    return name in starts or sleeps_or_wakes(name)


def is_sdk_file(path: str) -> bool:
    folder, name = os.path.split(os.path.realpath(path))
    return name in _NAMES or os.path.isfile(os.path.join(folder, "sgx_edger8r.h"))


def is_sdk_function(function: Function) -> bool:
    file = function.span.file
    return bool(_FUNCTIONS.fullmatch(function.name) or (file and is_sdk_file(file)))


def sdk_folders() -> tuple[str, ...]:
    """Where the SDK that SGX_SDK names keeps its EDL files; without one, the simulator's."""
    sdk = os.environ.get("SGX_SDK")
    return (os.path.join(sdk, "include"),) if sdk else (str(RUNTIME / "sim" / "include"),)
