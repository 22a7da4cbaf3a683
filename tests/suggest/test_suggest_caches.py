"""Caches for getters that several functions ask, and the threads that forbid them."""

import pytest
from suggesting import hints, suggest

from bundlegen.model.load import load
from bundlegen.model.options import Options
from bundlegen.profile.evidence import Evidence, Repeats
from bundlegen.suggest.analysis.hits import MAX_CAPACITY, capacity_for, traced_hits

EDL = """enclave {
    trusted {
        public int price(int item, int day);
        public void set_price(int item, int cents);
    };
};
"""
ENCLAVE = """#include "shop_t.h"
#include <sgx_thread.h>
static sgx_thread_mutex_t lock = SGX_THREAD_MUTEX_INITIALIZER;
static int prices[8];
int price(int item, int day) {
    sgx_thread_mutex_lock(&lock);
    int cents = prices[item] + day;
    sgx_thread_mutex_unlock(&lock);
    return cents;
}
void set_price(int item, int cents) { prices[item] = cents; }
"""
HOST = """#include "shop_u.h"
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
sgx_enclave_id_t eid;
void label(int item) { int cents = 0; price(eid, &cents, item, 0); printf("%d", cents); }
void charge(int item) { int cents = 0; price(eid, &cents, item, 0); printf("%d", -cents); }
void *change(void *it) { set_price(eid, 1, 2); return it; }
void on_signal(int number) { set_price(eid, 1, number); }
void on_info(int number, siginfo_t *info, void *context) { set_price(eid, 1, number); }
void *idle(void *it) { return it; }
void ignore(int number) {}
void *(*hook)(void *) = change;
void *run_hook(void *it) { return hook(it); }
void start(void *(*routine)(void *)) { pthread_t it; START; }
void handle(struct sigaction *action) { HANDLE; }
int main(int argc, char **argv) {
    pthread_t thread;
    struct sigaction action = {0};
    SETUP;
    for (int i = 0; i < 100; i++) {
        label(i % 8);
        if (i == argc) hook(NULL);
        charge(i % 8);
    }
}
"""


def write(folder, setup):
    start = "pthread_create(&it, NULL, routine, NULL)" if "start" in setup else ""
    handle = "sigaction(SIGINT, action, NULL)" if "handle(" in setup else ""
    host = HOST.replace("SETUP", setup).replace("START", start).replace("HANDLE", handle)
    for name, text in {"shop.edl": EDL, "enclave.c": ENCLAVE, "host.c": host}.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("setup", "is_safe"),
    [
        ("pthread_create(&thread, NULL, idle, NULL)", True),
        ("signal(SIGINT, ignore)", True),
        ("action.sa_handler = ignore; handle(&action)", True),
        ("pthread_create(&thread, NULL, change, NULL)", False),
        ("pthread_create(&thread, NULL, run_hook, NULL)", False),
        ("start(change)", False),
        ("signal(SIGINT, on_signal)", False),
        ("action.sa_handler = on_signal; handle(&action)", False),
        ("action.sa_sigaction = on_info; handle(&action)", False),
        ("void library(void *(*)(void *)); library(change)", False),
    ],
)
def test_only_threads_and_handlers_that_reach_a_writer_forbid_it(tmp_path, setup, is_safe):
    write(tmp_path, setup)
    [hint] = (each for each in hints(tmp_path) if each["kind"] == "memoize")
    refusal = hint["refusal"] and hint["refusal"]["precondition"]
    assert refusal == (None if is_safe else "no-writer-running")


def test_a_writer_of_one_element_drops_only_its_key(tmp_path):
    write(tmp_path, "")
    suggest(tmp_path, "--fix")
    fixed = (tmp_path / "shop.edl").read_text()
    assert "memoize" in fixed
    assert "[invalidates(price(item, _))] public void set_price" in fixed
    assert not any(each["fixable"] for each in hints(tmp_path))


@pytest.mark.parametrize(
    ("repeats", "writes", "hits", "capacity"),
    [
        (Repeats(9000, 6000, 6000), 10, 6000, 4096),
        (Repeats(9000, 8990, 8990), 20_000, 4495, 1024),
        (Repeats(9000, 8990, 100), 10, 0, 1024),
        (Repeats(9000, 4000, 4000), 9000, 0, 8192),
        (Repeats(9000, 0, 0), 0, 0, MAX_CAPACITY),
    ],
)
def test_the_repeats_of_a_trace_decide(tmp_path, repeats, writes, hits, capacity):
    (tmp_path / "shop.edl").write_text(EDL)
    getter, writer = load(str(tmp_path / "shop.edl"), Options()).interface.ecalls
    evidence = {"price": Evidence(9000, (), repeats), "set_price": Evidence(writes, (), Repeats())}
    assert traced_hits(getter, [writer], evidence, None) == hits
    assert capacity_for(getter, evidence) == capacity
