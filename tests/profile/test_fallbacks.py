"""The reasons that a real runtime gives for its fallbacks."""

import os
import re

import pytest
from harness import ROOT, build
from trace_tools import bundlegen, report_of

from bundlegen.profile.fallbacks import WORDING
from bundlegen.profile.schema import Reason
from bundlegen.profile.settings import LEAST_TRANSITION_NS

EDL = """enclave {
    trusted {
        [bundle] public void work(int rounds);
        public void chatter(int times);
        public void hold(void);
        [bundle] public void store([in, size=n] const void *data, size_t n);
    };
    untrusted {
        [bundle] void tick(void);
        [bundle] void save([in, size=n] const void *data, size_t n);
        void stay(void);
    };
};"""
ENCLAVE = """
#include "test_t.h"
void work(int rounds) { for (volatile int i = 0; i < rounds; i++) continue; }
void hold(void) { stay(); }
void store(const void *data, size_t n) { save(data, n); }
void chatter(int times) { while (times--) tick(); }
"""
HOST = """
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>
#include "host.h"
#include "test_u.h"
static sgx_enclave_id_t eid;
static sem_t is_held;
void tick(void) {}
void save(const void *data, size_t n) {}
void stay(void) { sem_post(&is_held); sleep(100); }
static void *hold_the_tcs(void *unused) { hold(eid); return NULL; }
int main(int argc, char **argv)
{
    int calls = atoi(argv[1]), rounds = atoi(argv[2]), pause = atoi(argv[3]);
    eid = create_enclave(ENCLAVE_PATH);
    if (getenv("HOLD_THE_TCS")) {
        pthread_t thread;
        sem_init(&is_held, 0, 0);
        pthread_create(&thread, NULL, hold_the_tcs, NULL);
        sem_wait(&is_held);
        for (int i = 0; i < calls; i++, usleep(pause))
            CHECK_EQ(work(eid, 0), SGX_ERROR_OUT_OF_TCS);
        _exit(0);
    }
    for (int i = 0; i < calls; i++) {
        CHECK_OK(work(eid, rounds));
        if (pause)
            usleep(pause);
    }
    for (int i = 0; getenv("LARGE") && i < 20; i++)
        CHECK_OK(store(eid, calloc(1, 400000), 400000));
    CHECK_OK(chatter(eid, 30000));
    return sgx_destroy_enclave(eid);
}
"""
CPUS = sorted(os.sched_getaffinity(0))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("fallbacks"), edl=EDL, enclave=ENCLAVE, host=HOST, tcs=1)


@pytest.fixture
def reasons(program, tmp_path):
    def trace(calls, rounds=0, pause=0, cpus=2, **variables):
        """The most frequent reason of each function."""
        if len(CPUS) < cpus:
            pytest.skip("needs two CPUs")
        db = tmp_path / "run.db"
        done = bundlegen(
            *("trace", "-f", "-o", db, "--", program.path, calls, rounds, pause),
            env={**os.environ, "BUNDLEGEN_MODE": "auto", **variables},
            preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:cpus]),
        )
        assert done.returncode == 0, done.stderr
        found = report_of(db)["calls"]
        for call in found.values():
            assert sum(call["fallbacks"].values()) == call["paths"].get("fallback", 0)
        return {name: next(iter(call["fallbacks"]), None) for name, call in found.items()}

    return trace


def test_one_cpu(reasons, tmp_path):
    assert reasons(100, pause=1000, cpus=1) == {"work": "no_cpu", "tick": "no_cpu", "chatter": None}
    assert re.search(
        r"work +no idle CPU +\d+ +100\n", bundlegen("report", tmp_path / "run.db").stdout
    )


def test_rare_calls(reasons):
    # A busy machine can stop the thread inside a call that is being timed, which then seems long.
    assert any(reasons(100, pause=1000)["work"] == "too_rare" for _ in range(4))


def test_long_calls(reasons):
    assert reasons(100, rounds=1_000_000)["work"] == "too_long"


def test_large_calls(reasons):
    found = reasons(1, LARGE="1")
    assert (found["store"], found["save"]) == ("too_large", "too_large")


def test_another_thread_holds_the_only_tcs(reasons):
    found = reasons(100, pause=1000, BUNDLEGEN_MODE="switchless", HOLD_THE_TCS="1")
    assert found["work"] == "no_tcs"


def test_a_limit_of_no_workers(reasons):
    assert reasons(100, pause=1000, BUNDLEGEN_MAX_WORKERS="0")["work"] == "settings"


def test_the_runtime_and_the_report_agree():
    hooks = (ROOT / "runtime/abi/trace_hooks.h").read_text()
    assert re.findall(r"BUNDLEGEN_REASON_(\w+)", hooks) == [reason.name for reason in Reason]
    assert WORDING.keys() == {*Reason, None}
    least = f"LEAST_TRANSITION ({LEAST_TRANSITION_NS // 1000} * BUNDLEGEN_MICROSECOND)"
    assert least in (ROOT / "runtime/host/pool/schedule.c").read_text()
