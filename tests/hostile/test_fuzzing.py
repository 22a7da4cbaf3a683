"""libFuzzer on the enclave's entry points, on the simulator. `make fuzz` runs this for longer."""

import os
import re

import pytest
from harness import ASAN, CLANG
from playground import QUIET, WATCHFUL, build_playground

# For each target of fuzz_host.c, functions that only a request which passes the checks can reach.
GOALS = {
    "mailbox": ["bundlegen_callee_copy_out", "bundlegen_ecall_batch_run", "bundlegen_entry_ping"],
    "sequence": ["bundlegen_server_handle_sequence", "bundlegen_callee_copy_out"],
    "stream": ["bundlegen_callee_copy_out", "bundlegen_server_handle_other"],
    "batch": ["bundlegen_ecall_batch_write_column", "bundlegen_column_gather"],
    "bundle": ["bundlegen_callee_run_within", "bundlegen_callee_check_members"],
    "graph": [
        "bundlegen_graph_arithmetic_compute",
        "bundlegen_graph_interpreter_access",
        "bundlegen_graph_interpreter_call",
        "bundlegen_graph_table_drop_reference",
    ],
    "cache": [
        "bundlegen_cache_index_evict",
        "bundlegen_cache_audit_fail",
        "bundlegen_cache_pattern_agrees",
    ],
    "ocall": [
        "bundlegen_caller_unpack_structs",
        "bundlegen_ocall_batch_send_chunk",
        "bundlegen_mailbox_withdraw",
        "bundlegen_ocall_channel_await",
        "bundlegen_stream_deliver_next",
    ],
    "home": [
        "bundlegen_home_send",
        "bundlegen_caller_unpack_structs",
        "bundlegen_ocall_batch_send_chunk",
        "bundlegen_port_allocate_staging",
    ],
    "fork": ["bundlegen_stream_deliver_or_lose", "bundlegen_caller_unpack"],
    "queue": ["bundlegen_defer_append", "bundlegen_caller_pack_structs"],
    "ocall_cache": [
        "bundlegen_cache_record_walk",
        "bundlegen_ocall_cache_remove",
        "bundlegen_ocall_cache_check_hit",
    ],
}


def with_reports(text):
    """Makes each goal say so when it first runs."""
    for name in {name for names in GOALS.values() for name in names}:
        report = f'static int said; if (!said) said = fputs("reached {name};", stderr) >= 0;'
        text, count = re.subn(rf"\b{name}\([^;{{}}]*\)\n\{{", rf"\g<0> {report}", text)
        assert count == 1, f"the runtime has no function {name}"
    return f"#include <stdio.h>\n{text}"


@pytest.fixture(scope="module")
def fuzzer(tmp_path_factory):
    confined = ["-fsanitize=fuzzer-no-link", "-Dsgx_is_outside_enclave=is_in_playground"]
    return build_playground(
        tmp_path_factory.mktemp("fuzz"),
        "fuzz_host.c",
        [*WATCHFUL, *confined],
        cc=CLANG,
        sanitizer=ASAN,
        ldflags=["-fsanitize=fuzzer"],
        edit=with_reports,
    )


def goals_missed(fuzzer, target, length, timeout=300):
    done = fuzzer.run(
        *[*length, "-max_len=400", "-len_control=0", "-timeout=20", "-print_funcs=0"],
        env={"FUZZ_TARGET": target, **QUIET},
        timeout=timeout,
    )
    print(target, re.search(r"#\d+\s+DONE.*", done.stderr)[0])
    return [name for name in GOALS[target] if f"reached {name};" not in done.stderr]


@pytest.mark.parametrize("target", GOALS)
def test_fuzzing(fuzzer, target):
    """A short seeded run, or with FUZZ_SECONDS a long one."""
    seconds = int(os.environ.get("FUZZ_SECONDS", 0))
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=15000"]
    assert goals_missed(fuzzer, target, length, seconds + 300) == []


@pytest.mark.parametrize("target", GOALS)
def test_a_fuzzer_that_tries_nothing_misses_a_goal(fuzzer, target):
    assert goals_missed(fuzzer, target, ["-seed=1", "-runs=1"])
