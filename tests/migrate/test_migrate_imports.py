"""`bundlegen migrate` with marks on imports, and the marks that need no worker."""

import os
from pathlib import Path

import pytest
from harness import BUNDLEGEN, ROOT, build, run_tool

from bundlegen.model.load import Options, load
from bundlegen.model.sdk_files import EVENT_OCALLS

SIM = str(ROOT / "runtime/sim/include")
LIBRARY = """enclave {
    untrusted {
        void note(int x); int size(void); int lock_count(void);
        void intels(void) transition_using_threads;
    };
};"""
FRAME = "enclave {\n\t%s\n\ttrusted { [bundle] public void run(void); };\n};\n"


@pytest.fixture
def outside(migrate, tmp_path):
    """Works in a project that has a library beside it."""
    Path("lib.edl").write_text(LIBRARY)
    Path("mid.edl").write_text('enclave { from "lib.edl" import *; };')
    Path("project").mkdir()
    os.chdir("project")
    yield
    assert (tmp_path / "lib.edl").read_text() == LIBRARY


def ocalls():
    return {f.name: f for f in load("a.edl", Options((SIM,))).interface.ocalls}


ALL = 'from "../lib.edl" import *;'


@pytest.mark.parametrize(
    ("before", "flags", "after"),
    [
        (ALL, "--only=size", f'{ALL}\n\t[bundle] from "../lib.edl" import size;'),
        (
            f"{ALL} /* a */ // b",
            "--defer=note --memoize=lock_count",
            f'{ALL} /* a */ // b\n\t[bundle(defer)] from "../lib.edl" import note;\n'
            '\t[bundle(direct), memoize] from "../lib.edl" import lock_count;',
        ),
        (
            f"{ALL} /* a\n */",
            "--only=size",
            f'{ALL} [bundle] from "../lib.edl" import size; /* a\n */',
        ),
        (
            'from "../lib.edl" import size;',
            "--only=size",
            '[bundle] from "../lib.edl" import size;',
        ),
        (
            '[bundle] from "../lib.edl" import note;',
            "--defer=note",
            '[bundle(defer)] from "../lib.edl" import note;',
        ),
        (
            f"[bundle] {ALL}",
            "--memoize=size",
            f'[bundle] {ALL}\n\t[memoize] from "../lib.edl" import size;',
        ),
        (
            'from "..\\\\mid.edl" import *;',
            "--only=size",
            'from "../mid.edl" import *;\n\t[bundle] from "../mid.edl" import size;',
        ),
        (
            'from "sgx_tstdc.edl" import *;',
            "--only=sgx_*",
            '[spin] from "sgx_tstdc.edl" import *;\n'
            '\t[bundle] from "sgx_tstdc.edl" import sgx_oc_cpuidex;',
        ),
        (
            "untrusted { void a(void); [bundle] void b(void); [cdecl] int c(void); };",
            "--defer=a,b --memoize=c --exclude=*",
            "untrusted { [bundle(defer)] void a(void); [bundle(defer)] void b(void); "
            "[memoize, cdecl] int c(void); };",
        ),
        (ALL, "--only=intels", ALL),
        (f"#define I {ALL}\nI", "--only=size", f"#define I {ALL}\nI"),
    ],
)
def test_the_edit(migrate, outside, before, flags, after):
    Path("a.edl").write_text(FRAME % before)
    order = list(ocalls())
    migrate("a.edl", "--write", *flags.split())
    assert Path("a.edl").read_text() == FRAME % after
    assert list(ocalls()) == order
    assert migrate("a.edl", *flags.split())["files"] == []


def test_a_function_that_a_macro_writes_is_marked_on_its_import(migrate):
    Path("lib.edl").write_text("#define O(n) void n(void);\nenclave { untrusted { O(note) }; };")
    Path("a.edl").write_text(FRAME % 'from "lib.edl" import *;')
    assert migrate("a.edl", "--defer=note", "--write")["files"] == ["a.edl"]
    assert ocalls()["note"].deferred


@pytest.mark.parametrize(
    ("flag", "code", "reason"),
    [
        ("--defer=size", "E204", "needs the result"),
        ("--defer=run", "E204", "only an ocall"),
        ("--defer=intels", "E204", "transition_using_threads"),
        ("--defer=no*", "E101", "no function"),
        ("--memoize=note", "E202", "no result"),
        ("--memoize=run", "E202", "an ecall"),
        ("--memoize=sgx_thread_wait_untrusted_event_ocall", "E202", "SDK"),
    ],
)
def test_a_named_function_that_cannot_take_its_mark(migrate, outside, flag, code, reason):
    text = FRAME % f'{ALL} from "sgx_tstdc.edl" import *;'
    Path("a.edl").write_text(text)
    (found,) = migrate("a.edl", "--only=size", flag, "--write", status=1)["diagnostics"]
    assert found["code"] == code
    assert reason in found["message"]
    assert Path("a.edl").read_text() == text


def test_locks_spin_once_a_trace_shows_their_ocalls(migrate, tmp_path):
    Path("a.edl").write_text(
        FRAME
        % 'from "sgx_tstdc.edl" import *; trusted { public void take_turn(int self, int n); };'
    )
    Path("enclave.c").write_text("""
        #include "a_t.h"
        #include "sgx_thread.h"
        static sgx_thread_mutex_t mutex = SGX_THREAD_MUTEX_INITIALIZER;
        static sgx_thread_cond_t changed = SGX_THREAD_COND_INITIALIZER;
        static int turn;
        void run(void) {}
        void take_turn(int self, int n) {
            sgx_thread_mutex_lock(&mutex);
            for (int i = 0; i < n; i++) {
                while (turn % 2 != self)
                    sgx_thread_cond_wait(&changed, &mutex);
                turn++;
                sgx_thread_cond_signal(&changed);
            }
            sgx_thread_mutex_unlock(&mutex);
        }""")
    Path("host.c").write_text("""
        #include <pthread.h>
        #include <stdlib.h>
        #include "a_u.h"
        #include "sgx_urts.h"
        static sgx_enclave_id_t eid;
        static int rounds;
        static void *second(void *unused) { take_turn(eid, 1, rounds); return unused; }
        int main(int argc, char **argv) {
            pthread_t thread;
            rounds = atoi(argv[argc - 1]);
            if (sgx_create_enclave(ENCLAVE_PATH, 1, NULL, NULL, &eid, NULL)) return 1;
            pthread_create(&thread, NULL, second, NULL);
            take_turn(eid, 0, rounds);
            pthread_join(thread, NULL);
            return sgx_destroy_enclave(eid) != SGX_SUCCESS;
        }""")
    inputs = {"edl": "a.edl", "enclave": "enclave.c", "host": "host.c"}
    program = build(tmp_path / "build", **{key: tmp_path / name for key, name in inputs.items()})
    for rounds in ("3", "300"):
        run_tool(BUNDLEGEN, "trace", "-o", f"{rounds}.db", "--", program.path, rounds)

    assert migrate("a.edl", "--trace=3.db")["files"] == []
    assert migrate("a.edl", "--trace=300.db", "--exclude=*setwait*")["files"] == []
    result = migrate("a.edl", "--trace=300.db", "--write")
    assert {result["actions"][name] for name in EVENT_OCALLS} == {"spin"}
    assert '[spin] from "sgx_tstdc.edl" import *;' in Path("a.edl").read_text()
    assert migrate("a.edl", "--trace=300.db")["files"] == []
