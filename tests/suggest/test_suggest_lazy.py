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
    sgx_create_enclave(argv[argc - 1], 1, NULL, NULL, &eid, NULL);
    atexit(ask);
    pthread_create(&thread, NULL, work, NULL);
    for (int i = 0; i < 200; i++)
        step(i);
    /* at the end */
    return pthread_join(thread, NULL);
}
"""


def write(folder, host):
    for name, text in (("test.edl", EDL), ("enclave.c", ENCLAVE), ("host.c", host)):
        (folder / name).write_text(text)


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lazy")
    write(folder, HOST)
    edl, path = folder / "test.edl", folder / "run.db"
    sources = {"enclave": folder / "enclave.c", "host": [folder / "host.c"]}
    app = build(folder / "out", edl=edl, cflags=["-O0"], **sources)
    run_tool(BUNDLEGEN, "trace", "-o", path, "--edl", edl, "--", app.path, app.enclaves["test"])
    return path


@pytest.mark.parametrize(
    ("place", "code", "fixes"),
    [
        ("at the end", "exit(0);", {"lazy"}),
        ("in the thread", "exit(0);", {"merge"}),
        ("in the ocall", "total(eid + 1, NULL);", {"merge"}),
        ("at the end", "fork();", {"merge"}),
    ],
)
def test_a_merge_stays_unless_the_calls_surely_wait(trace, place, code, fixes, tmp_path):
    write(tmp_path, HOST.replace(f"/* {place} */", code))
    options = ("--search-path", Simulator.include, "--trace", trace, "--format", "json")
    hints = json.loads(suggest(tmp_path, "host.c", "enclave.c", *options).stdout)["hints"]
    assert {hint["kind"] for hint in hints if hint["fixable"]} == fixes
