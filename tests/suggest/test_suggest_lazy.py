"""How the rest of the host bears on ecalls that could be lazy."""

import json

import pytest
from harness import BUNDLEGEN, build, run_tool
from harness.platforms import Simulator
from suggesting import suggest

EDL = """enclave {
    trusted { public void put(int v); public void mix(int v); public int total(void); };
    untrusted { void report(void); };
};"""
ENCLAVE = """#include "test_t.h"
static int sum;
void put(int v) { sum += v; }
void mix(int v) { sum ^= v; }
int total(void) { return sum; }
"""
HOST = """#include "test_u.h"
#include <pthread.h>
#include <sgx_urts.h>
#include <stdlib.h>
#include <unistd.h>
static sgx_enclave_id_t eid;
void ask(void) { total(eid, NULL); }
void report(void) { /* in the ocall */ }
void *work(void *unused) { /* in the thread */ return unused; }
static void change(int i)
{
    put(eid, i);
    mix(eid, i);
}
void (*volatile step)(int) = change;
int main(int argc, char **argv)
{
    pthread_t thread;
    /* at the start */
    sgx_create_enclave(argv[argc - 1], 1, NULL, NULL, &eid, NULL);
    atexit(ask);
    pthread_create(&thread, NULL, work, NULL);
    for (int i = 0; i < 200; i++)
        step(i);
    /* at the end */
    return pthread_join(thread, NULL);
}
"""


@pytest.mark.parametrize(
    ("place", "code", "fixes"),
    [
        ("at the end", "exit(0);", {"lazy"}),
        ("in the thread", "if (unused) exit(0);", {"merge"}),
        ("in the ocall", "total(eid + 1, NULL);", {"merge"}),
        ("at the start", "if (!fork()) _exit(0);", {"lazy"}),
        ("at the end", "if (!fork()) _exit(0);", {"merge"}),
    ],
)
def test_a_merge_stays_unless_the_calls_surely_wait(place, code, fixes, tmp_path):
    edl, enclave, host, trace = (tmp_path / n for n in ("test.edl", "enclave.c", "host.c", "t.db"))
    edl.write_text(EDL)
    enclave.write_text(ENCLAVE)
    host.write_text(HOST.replace(f"/* {place} */", code))
    app = build(tmp_path / "out", edl=edl, enclave=enclave, host=[host], cflags=["-O0"])
    run_tool(BUNDLEGEN, "trace", "-o", trace, "--edl", edl, "--", app.path, app.enclaves["test"])
    options = ("--search-path", Simulator.include, "--trace", trace, "--format", "json")
    hints = json.loads(suggest(tmp_path, "host.c", "enclave.c", *options).stdout)["hints"]
    assert {hint["kind"] for hint in hints if hint["fixable"]} == fixes
