"""How the rest of a program bears on ecalls that could be lazy."""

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
HOST = """#define _GNU_SOURCE
#include "test_u.h"
#include <ftw.h>
#include <mcheck.h>
#include <pthread.h>
#include <sgx_urts.h>
#include <stdlib.h>
#include <unistd.h>
static sgx_enclave_id_t eid;
void ask(void) { total(eid, NULL); }
int visit(const char *path, const struct stat64 *status, int type, struct FTW *place)
{
    return total(eid, NULL);
}
void complain(enum mcheck_status status) { total(eid, NULL); }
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


def traced_hints(folder, changed, enclave="enclave.c"):
    for name, text in {"test.edl": EDL, "host.c": HOST, enclave: ENCLAVE, **changed}.items():
        (folder / name).write_text(text)
    edl, host, trace = folder / "test.edl", [folder / "host.c"], folder / "run.db"
    app = build(folder / "out", edl=edl, enclave=folder / enclave, host=host, cflags=["-O0"])
    run_tool(BUNDLEGEN, "trace", "-o", trace, "--edl", edl, "--", app.path, app.enclaves["test"])
    options = ("--search-path", Simulator.include, "--trace", trace, "--format", "json")
    return json.loads(suggest(folder, *options).stdout)["hints"]


@pytest.mark.parametrize(
    ("place", "code", "fixes"),
    [
        ("at the end", "exit(0);", {"lazy"}),
        ("in the thread", "if (unused) exit(0);", {"merge"}),
        ("in the thread", "void (*volatile end)(int) = exit; if (unused) end(0);", {"merge"}),
        ("in the thread", 'if (unused) nftw64(".", visit, 1, 0);', {"merge"}),
        ("at the start", 'nftw64("", visit, 1, 0);', {"lazy"}),
        ("at the start", "pthread_atfork(ask, NULL, NULL);", {"merge"}),
        ("at the start", "mcheck(complain);", {"merge"}),
        ("in the ocall", "total(eid + 1, NULL);", {"merge"}),
        ("at the start", "if (!fork()) _exit(0);", {"lazy"}),
        ("at the end", "if (!fork()) _exit(0);", {"merge"}),
    ],
)
def test_a_merge_stays_unless_the_calls_surely_wait(place, code, fixes, tmp_path):
    hints = traced_hints(tmp_path, {"host.c": HOST.replace(f"/* {place} */", code)})
    assert {hint["kind"] for hint in hints if hint["fixable"]} == fixes


def test_an_ecall_that_may_rethrow_does_not_wait(tmp_path):
    enclave = ENCLAVE.replace("sum += v;", "if (v < 0) throw; sum += v;")
    hints = traced_hints(tmp_path, {"enclave.cpp": enclave}, "enclave.cpp")
    assert [hint["kind"] for hint in hints if hint["fixable"]] == ["merge"]


def test_a_destructor_runs_on_the_thread_that_exits(tmp_path):
    host = HOST.replace("atexit(ask);", "").replace("/* in the thread */", "if (unused) exit(0);")
    host = host.replace("void ask(", "__attribute__((destructor)) void ask(")
    hints = traced_hints(tmp_path, {"host.c": host})
    assert [hint["kind"] for hint in hints if hint["fixable"]] == ["merge"]


def test_a_source_that_nothing_calls_keeps_its_names(tmp_path):
    hints = traced_hints(tmp_path, {"unused.c": "void put_batch(void) {}"})
    assert [hint["calls"] for hint in hints if hint["fixable"]] == [["mix"]]
