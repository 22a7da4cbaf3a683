"""Traces of calls that do not simply pass sgx_ecall: ours, and Intel's switchless ones."""

import json
import os

import pytest
from harness import SDK, Enclave, build
from trace_tools import bundlegen, counts, edges, query, report_of

EDL = """
enclave {
    trusted {
        [bundle] public int add(int a, int b);
        [bundle(direct)] public void here(void);
        [memoize] public int square(int x);
        public void chatter(int times);
        [bundle] public void speak(void);
    };
    untrusted {
        [bundle] void tick(int i);
        void say(void);
    };
    bundle int add_twice(int a) { int b = add(a, a); return add(b, b); };
    bundle void tick_twice(void) { tick(0); tick(1); };
};
"""
ENCLAVE = """
#include "test_t.h"
int add(int a, int b) { return a + b; }
void here(void) {}
int square(int x) { return x * x; }
void speak(void) { say(); }
void chatter(int times)
{
    int values[5] = {0};
    for (int i = 0; i < times; i++)
        tick(i);
    tick_twice();
    tick_batch(5, NULL, BUNDLEGEN_EACH(values));
    bundlegen_stream *stream;
    bundlegen_stream_open(&stream);
    for (int i = 0; i < 3; i++)
        tick_async(stream, NULL, i);
    bundlegen_stream_close(stream);
}
"""
HOST = r"""
#include <stdio.h>
#include "host.h"
#include "test_u.h"
void tick(int i) {}
void say(void) {}
int main(void)
{
    sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH);
    int x = 1, xs[7] = {0};
    for (int i = 0; i < 3000; i++)
        CHECK_OK(add(eid, &x, i, 1));
    bundlegen_counters counters = bundlegen_ecall_counters(eid);
    printf("%lu %lu", (unsigned long)counters.switchless, (unsigned long)counters.fallback);
    for (int i = 0; i < 10; i++) {
        CHECK_OK(square(eid, &x, i % 2));
        CHECK_OK(speak(eid));
    }
    CHECK_OK(here(eid));
    CHECK_OK(add_twice(eid, &x, 1));
    CHECK_OK(add_batch(eid, 7, NULL, BUNDLEGEN_EACH(xs), BUNDLEGEN_EACH(xs), BUNDLEGEN_SAME(&x)));
    sgx_status_t status;
    BUNDLEGEN_GRAPH (g, eid, &status)
        add_node(g, &x, &x);
    CHECK_OK(status);
    bundlegen_stream *stream;
    CHECK_OK(bundlegen_stream_open(eid, &stream));
    for (int i = 0; i < 4; i++)
        CHECK_OK(add_async(stream, NULL, &xs[i], i, i));
    CHECK_OK(bundlegen_stream_close(stream));
    CHECK_OK(chatter(eid, 2000));
    return sgx_destroy_enclave(eid);
}
"""


@pytest.fixture(scope="module", params=["sim", *(["sdk-edger8r"] if SDK else [])])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("marks")
    return build(folder, edl=EDL, enclave=ENCLAVE, host=HOST, backend=request.param)


@pytest.mark.parametrize("mode", ["switchless", "direct"])
def test_each_call_is_counted_once(program, tmp_path, mode):
    db, edl = tmp_path / "run.db", tmp_path / "test.edl"
    edl.write_text(EDL)
    environment = {**os.environ, "BUNDLEGEN_MODE": mode}
    done = bundlegen("trace", "-o", db, "--edl", edl, "--", program.path, env=environment)
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    report = report_of(db)
    calls = report["calls"]
    assert counts(report) == {
        "add": 3000,
        "square": 10,
        "speak": 10,
        "say": 10,
        "here": 1,
        "add_twice": 1,
        "add_batch": 1,
        "graph": 1,
        "add_async": 4,
        "chatter": 1,
        "tick": 2004,
        "tick_twice": 1,
    }
    paths = calls["add"]["paths"]
    assert f"{paths.get('switchless', 0)} {paths.get('fallback', 0)}" == done.stdout
    assert calls["square"]["paths"]["cache_hit"] == 8
    assert calls["here"]["paths"] == {"direct": 1}
    assert calls["chatter"]["paths"] == calls["say"]["paths"] | {"ordinary": 1}
    assert (calls["add_batch"]["carried"], calls["tick"]["carried"]) == (7, 2008)
    assert calls["add_twice"]["kind"] == calls["tick_twice"]["kind"] == "bundle"
    assert "mark" not in [advice["kind"] for advice in report["advice"]]
    assert query(db, "SELECT transition_ns > 0 FROM enclaves") == [(1,)]
    assert not any("not_recorded" in call["fallbacks"] for call in calls.values())
    if mode == "direct":
        assert calls["add"]["fallbacks"] == {"settings": 3000}
        assert calls["tick"]["fallbacks"] == {"settings": 2004}
        assert calls["tick"]["paths"] == {"fallback": 2004}
        assert edges(report, "direct") == {
            ("chatter", "tick"): 2004,
            ("chatter", "tick_twice"): 1,
            ("speak", "say"): 10,
        }


INTELS_EDL = """
enclave {
    from "sgx_tswitchless.edl" import *;
    trusted {
        public void quick(void) transition_using_threads;
        public void chatter(void);
    };
    untrusted { void tick(void) transition_using_threads; };
};
"""
INTELS_ENCLAVE = """
#include "test_t.h"
void quick(void) {}
void chatter(void) { for (int i = 0; i < 200; i++) tick(); }
"""
INTELS_HOST = """
#include "host.h"
#include "sgx_uswitchless.h"
#include "test_u.h"
void tick(void) {}
int main(void)
{
    sgx_enclave_id_t eid;
    sgx_uswitchless_config_t config = SGX_USWITCHLESS_CONFIG_INITIALIZER;
    const void *features[32] = {[SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX] = &config};
    CHECK_OK(sgx_create_enclave_ex(ENCLAVE_PATH, 1, NULL, NULL, &eid, NULL,
                                   SGX_CREATE_ENCLAVE_EX_SWITCHLESS, features));
    for (int i = 0; i < 200; i++)
        CHECK_OK(quick(eid));
    CHECK_OK(chatter(eid));
    return sgx_destroy_enclave(eid);
}
"""


@pytest.mark.parametrize("backend", ["sim", *(["sdk-edger8r"] if SDK else [])])
def test_intels_switchless_calls(tmp_path, backend):
    def whole(library):
        archive = f"-Wl,--whole-archive,{SDK}/lib64/{library},--no-whole-archive"
        return [] if backend == "sim" else [archive]

    program = build(
        tmp_path,
        edl=INTELS_EDL,
        enclave=INTELS_ENCLAVE,
        host=INTELS_HOST,
        backend=backend,
        ldflags=whole("libsgx_uswitchless.a"),
        enclave_ldflags=whole("libsgx_tswitchless.a"),
    )
    done = bundlegen("trace", "-o", tmp_path / "run.db", "--", program.path)
    assert done.returncode == 0, done.stderr
    report = report_of(tmp_path / "run.db")
    assert report["calls"]["quick"]["paths"] == {"intel_switchless": 200}
    assert report["calls"]["tick"]["count"] == 200
    assert not any(call.startswith("sl_") for item in report["advice"] for call in item["calls"])


def test_two_enclaves_with_one_name_in_common(tmp_path):
    enclaves, options = [], []
    for name in ("left", "right"):
        edl = tmp_path / f"{name}.edl"
        edl.write_text(f"enclave {{ trusted {{ public void run(int {name}); }}; }};")
        enclaves.append(
            Enclave(edl=edl, sources="void run(int x) {}", name=name, flags=["--use-prefix"])
        )
        options += ["--edl", edl]
    host = """
        #include "host.h"
        #include "left_u.h"
        #include "right_u.h"
        int main(void) {
            sgx_enclave_id_t left = create_enclave(ENCLAVE_PATH_left);
            sgx_enclave_id_t right = create_enclave(ENCLAVE_PATH_right);
            for (int i = 0; i < 500; i++)
                CHECK_OK(left_run(left, 1) | right_run(right, 2) | right_run(right, 3));
        }"""
    (tmp_path / "build").mkdir()
    program = build(tmp_path / "build", enclaves=enclaves, host=host)
    assert bundlegen("trace", "-o", tmp_path / "run.db", "--", program.path).returncode == 0
    report = json.loads(bundlegen("report", tmp_path / "run.db", "--format=json", *options).stdout)
    assert {c["name"]: c["count"] for c in report["calls"]} == {"left:run": 500, "right:run": 1000}
    assert {(item["kind"], item["edl"]) for item in report["advice"]} == {
        ("mark", "[bundle] public void run(int left);"),
        ("mark", "[bundle] public void run(int right);"),
        ("batch", "[bundle] public void run(int right);"),
    }


SPINNING_EDL = """enclave {
    [spin] from "sgx_tstdc.edl" import *;
    trusted { public void await_flag(void); public int raise_flag(void); };
};"""
SPINNING_ENCLAVE = """
#include "sgx_thread.h"
#include "test_t.h"
static sgx_thread_mutex_t lock = SGX_THREAD_MUTEX_INITIALIZER;
static sgx_thread_cond_t raised = SGX_THREAD_COND_INITIALIZER;
static int is_waiting;
void await_flag(void)
{
    sgx_thread_mutex_lock(&lock);
    for (is_waiting = 1; is_waiting;)
        sgx_thread_cond_wait(&raised, &lock);
    sgx_thread_mutex_unlock(&lock);
}
int raise_flag(void)
{
    sgx_thread_mutex_lock(&lock);
    int was_waiting = is_waiting;
    is_waiting = 0;
    sgx_thread_cond_signal(&raised);
    sgx_thread_mutex_unlock(&lock);
    return was_waiting;
}
"""
SPINNING_HOST = """
#include <pthread.h>
#include <unistd.h>
#include "host.h"
#include "test_u.h"
static sgx_enclave_id_t eid;
static void *wait_in_enclave(void *unused) { CHECK_OK(await_flag(eid)); return NULL; }
int main(void)
{
    eid = create_enclave(ENCLAVE_PATH);
    for (int round = 0; round < 5; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, wait_in_enclave, NULL);
        for (int was_waiting = 0; !was_waiting;) {
            usleep(30000); /* longer than any spin */
            CHECK_OK(raise_flag(eid, &was_waiting));
        }
        pthread_join(thread, NULL);
    }
}
"""


def test_a_spinning_lock_that_sleeps_is_matched_with_its_wake(tmp_path):
    program = build(tmp_path, edl=SPINNING_EDL, enclave=SPINNING_ENCLAVE, host=SPINNING_HOST)
    db = tmp_path / "run.db"
    assert bundlegen("trace", "-o", db, "--", program.path).returncode == 0
    sleeps = query(db, "SELECT call FROM sleeps ORDER BY call")
    assert sleeps and sleeps == query(db, "SELECT woken FROM wakes ORDER BY woken")
    assert ("await_flag", "sgx_thread_wait_untrusted_event_ocall") in edges(report_of(db), "direct")
