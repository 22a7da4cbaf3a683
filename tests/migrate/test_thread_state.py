"""What the configuration and the built enclave say of state that is kept for each thread."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import BUNDLEGEN, SDK, run_tool

from bundlegen.cli import main

EDL = """enclave {
    from "sgx_tstdc.edl" import *;
    trusted { public int step(int x); public int lock_thread_wait(void); };
    untrusted { int get_errno(void) propagate_errno; };
};"""
HOST = """
#include <sgx_urts.h>
#include "e_u.h"
int get_errno(void) { return 0; }
int main(void)
{
    sgx_enclave_id_t eid;
    int result;
    if (sgx_create_enclave(ENCLAVE_DIR "/e.signed.so", 1, 0, 0, &eid, 0))
        return 1;
    for (int i = 0; i < 2000; i++)
        if (step(eid, &result, i) || lock_thread_wait(eid, &result))
            return 1;
}
"""
ENCLAVE = """
#include <errno.h>
#include <pthread.h>
#include <sgx_thread.h>
#include <stdio.h>
#include <stdlib.h>
#include "e_t.h"
%s
int step(int x) { %s }
int lock_thread_wait(void) { int error; get_errno(&error); return error; }
"""
MAKEFILE = """APP = app
APP_SOURCES = app.c
ENCLAVES = e
e_SOURCES = enclave.c
include $(shell $(BUNDLEGEN) --make-fragment)
"""
# It uses the locks and the errno of the libraries, and a name that the simulator's heap has too.
PLAIN = (
    "__attribute__((noinline)) static char *allocate(int n) { return malloc(n); }",
    'char *p = allocate(32 + x); if (!p) { errno = ENOMEM; return 0; } snprintf(p, 9, "%d", x);'
    "x = strtol(p, 0, 10); free(p); return x;",
)
SIGNS = {
    "thread-local `mine`": ("static __thread int mine;", "return mine += x;"),
    "`step` in the enclave uses `sgx_thread_self`": ("", "return x + (int)sgx_thread_self();"),
    "the enclave uses `sgx_thread_self`": (
        "sgx_thread_t (*volatile who)(void) = sgx_thread_self;",
        "return x + (int)who();",
    ),
    "uses `sgx_thread_mutex_": (
        "static sgx_thread_mutex_t m = SGX_THREAD_MUTEX_INITIALIZER;",
        "return x % 2 ? sgx_thread_mutex_unlock(&m) : sgx_thread_mutex_lock(&m);",
    ),
    "uses `errno`": ("", "return x + errno;"),
}
KEYS = {"uses `pthread_getspecific`": ("", "return x < 0 && pthread_getspecific(0);")}


def configuration(policy=1, count=4):
    settings = f"<TCSNum>{count}</TCSNum><TCSPolicy> {policy} </TCSPolicy>"
    comment = "<!-- <TCSPolicy>0</TCSPolicy> -- not this -->"
    return f"<EnclaveConfiguration>{comment}{settings}</EnclaveConfiguration>"


@pytest.fixture
def check(capsysbinary):
    def run(*arguments, status=0):
        assert main(["check", "--format=json", "e.edl", *arguments]) == status
        return [d["name"] for d in json.loads(capsysbinary.readouterr().out)["diagnostics"]]

    return run


@pytest.mark.parametrize("sdk", ["", *([SDK] if SDK else [])], ids=lambda s: "sdk" if s else "sim")
def test_the_built_enclave_decides_and_names_do_not(migrate, check, sdk):
    for name, text in {"e.edl": EDL, "app.c": HOST, "Makefile": MAKEFILE}.items():
        Path(name).write_text(text)

    def trace():
        run_tool(BUNDLEGEN, "trace", "--force", "-o", "run.db", "--", "build/app")

    def build_and_trace(parts):
        Path("enclave.c").write_text(ENCLAVE % parts)
        run_tool("make", "-j2", f"SGX_SDK={sdk}", f"BUNDLEGEN={BUNDLEGEN}", "CFLAGS=-O1")
        trace()

    def assert_direct(reason):
        result = migrate("e.edl", "--trace=run.db")
        assert result["actions"] == dict.fromkeys(["step", "lock_thread_wait"], "direct") | {
            "get_errno": "bundle"
        }
        assert reason in result["reasons"]["step"]

    # The make fragment does not link the SDK's pthread library.
    for reason, parts in (SIGNS if sdk else SIGNS | KEYS).items():
        build_and_trace(parts)
        assert_direct(reason)
    assert "[bundle(direct)]" in run_tool(BUNDLEGEN, "report", "run.db")
    Path("e.edl").write_text(EDL.replace("public int step", "[bundle] public int step"))
    assert check("--trace=run.db") == ["thread-state"]
    assert "may need `bundle(direct)`" in migrate("e.edl", "--trace=run.db")["reasons"]["step"]

    build_and_trace(PLAIN)  # with the runtime in it, whose own uses do not count
    assert check("--trace=run.db", "-Werror") == []
    Path("e.edl").write_text(EDL)
    assert set(migrate("e.edl", "--trace=run.db")["actions"].values()) == {"bundle"}

    built = "build/e.signed.so"
    shutil.copy(built, "copy.so")
    os.replace("copy.so", built)
    assert_direct("has changed since the trace")
    if not sdk:  # stripping would break the signature
        run_tool("strip", built)
        trace()
        assert_direct("is stripped")
    os.remove(built)
    assert_direct("cannot be read")


@pytest.mark.parametrize(
    ("files", "action"),
    [
        ({}, "bundle"),
        ({"e.config.xml": 1}, "bundle"),
        ({"e.config.xml": 0}, "direct"),
        ({"E_config.xml": "0x0"}, "direct"),
        ({"Enclave.config.xml": 0}, "direct"),
        ({"config.01.xml": 1, "config.02.xml": 0}, "direct"),
        ({"e.config.xml": 1, "config.xml": 0}, "bundle"),
        ({"e_other.config.xml": 0, "e_other.edl": 0}, "bundle"),
    ],
)
def test_the_configuration_beside_the_edl_counts_for_ecalls(migrate, files, action):
    Path("e.edl").write_text(EDL)
    for name, policy in files.items():
        Path(name).write_text(configuration(policy))
    actions = migrate("e.edl", "--only=*")["actions"]
    assert (actions["step"], actions["get_errno"]) == (action, "bundle")


def test_a_configuration_can_be_named(migrate, check):
    Path("e.edl").write_text(EDL)
    Path("e.config.xml").write_text(configuration(1))
    Path("bound").write_text(configuration(0))
    Path("wrong").write_text(configuration("none"))
    assert migrate("e.edl", "--config=bound")["actions"]["step"] == "direct"
    for name in ("wrong", "absent", "e.edl", "."):
        assert migrate("e.edl", f"--config={name}", status=1)["diagnostics"][0]["code"] == "E001"
        assert check(f"--config={name}", status=1) == ["cannot-read"]


@pytest.mark.parametrize("text", [configuration(policy=0), configuration(count=1)])
def test_check_says_what_hinders_workers_and_still_passes(migrate, check, text):
    Path("e.config.xml").write_text(text)
    Path("e.edl").write_text(
        """enclave {
        trusted { [bundle] public void f(void); [bundle(direct)] public void g(void); };
        untrusted { [bundle] void o(void); }; };"""
    )
    assert check("-Wall", "-Werror") == check("-Werror=all") == ["tcs-configuration"]
    assert check("-Werror=tcs-configuration", status=1) == ["tcs-configuration"]
    assert check("-Wno-tcs-configuration") == []


def test_a_reader_of_errors_keeps_the_calls_that_may_set_them(migrate):
    Path("e.edl").write_text(
        """enclave { trusted { public void f(void); };
        untrusted { void o(void); int get_last_error(void); }; };"""
    )
    result = migrate("e.edl", "--only=*")
    assert result["actions"] == {"f": "bundle", "o": "direct", "get_last_error": "direct"}
    assert "each thread" in result["reasons"]["get_last_error"]
    assert result["notes"] == []
