"""Call sites, repeats and deferred ocalls, in traces of a real program."""

import os
import re
import shutil
from collections import Counter

import pytest
from harness import CLANG, SDK, build, run_tool
from trace_tools import bundlegen, counts, edges, query, report_of

from bundlegen.model.load import load
from bundlegen.profile.evidence import Frame, Repeats, call_evidence

EDL = """
enclave {
    include "types.h"
    struct pair { char a; long b; };
    trusted {
        public int get(int key);
        public void set(int key, int value);
        public void fill(char pad, [in, string] const char *name,
                         [out, count=n] int *into, size_t n);
        public int peek([in, size=n] const void *data, size_t n);
        public int second([in] struct pair *pair);
        public int opaque(handle_t handle);
        [bundle] public int marked(int key);
        [memoize] public int square(int x);
        public void talk(void);
        [bundle] public void chat(void);
        public void inner(void);
    };
    untrusted {
        int ask([in, string] const char *name);
        [bundle(direct)] int ask_marked(int key);
        [memoize] int constant(void);
        [bundle(defer)] void say(int i);
        [bundle(defer)] void whisper(void);
        void reenter(void) allow(inner);
    };
};
"""
ENCLAVE = """
#include "test_t.h"
static int table[4];
int get(int key) { return table[key]; }
void set(int key, int value) { table[key] = value; }
void fill(char pad, const char *name, int *into, size_t n) { while (n--) into[n] = table[0]; }
int peek(const void *data, size_t n) { return 0; }
int second(struct pair *pair) { return 0; }
int opaque(handle_t handle) { return 0; }
int marked(int key) { return table[key]; }
int square(int x) { return x * x; }
__attribute__((noinline)) int ask_for(const char *name)
{
    int result;
    ask(&result, name); /* ask */
    return result;
}
void talk(void)
{
    int x = 0;
    for (int i = 0; i < 5; i++) {
        say(i);
        table[3] += ask_for(i % 2 ? "odd" : "even"); /* talk */
        ask_marked(&x, i % 2); /* ask_marked */
        constant(&x);
    }
    say(5);
    reenter();
    say(6);
}
void chat(void) { say(0); say(1); }
void inner(void) { whisper(); }
"""
HOST = r"""
#include <string.h>
#include "host.h"
#include "test_u.h"
static sgx_enclave_id_t eid;
static volatile int three = 3;
int ask(const char *name) { return name[0]; }
int ask_marked(int key) { static int calls; return key ? calls++ : 0; }
int constant(void) { return 1; }
void say(int i) {}
void whisper(void) {}
void reenter(void) { CHECK_OK(inner(eid)); }
static inline __attribute__((always_inline)) int wrapper(int key)
{
    int value;
    CHECK_OK(get(eid, &value, key)); /* wrapper */
    return value;
}
__attribute__((noinline)) int outer(int key)
{
    volatile char room[key + three]; /* so that the frame's size varies */
    room[0] = 1;
    int value = wrapper(key); /* outer */
    return value + room[0];
}
__attribute__((noinline)) int deep(int depth)
{
    volatile int result = depth ? deep(depth - 1) : outer(3);
    return result;
}
int main(void)
{
    eid = create_enclave(ENCLAVE_PATH);
    int x = 0, into[3];
    for (int i = 0; i < 2 * three; i++)
        x += outer(i % 2); /* hot */
    CHECK_OK(set(eid, 0, 7));
    x += outer(0); /* cold */
    x += deep(30);
    for (int i = 0; i < 4; i++) {
        char *name = strdup(i == 3 ? "other" : "a-secret-of-the-program");
        into[0] = i;
        CHECK_OK(set(eid, 0, i / 2));
        CHECK_OK(fill(eid, 'x', name, into, 3));
        CHECK_OK(marked(eid, &x, 0)); /* marked */
        CHECK_OK(square(eid, &x, 5));
        CHECK_OK(opaque(eid, &x, (handle_t){0}));
        static struct pair pair;
        pair.b = i / 3;
        CHECK_OK(second(eid, &x, &pair));
    }
    static char large[20000];
    CHECK_OK(peek(eid, &x, large, sizeof large));
    CHECK(peek(eid, &x, large, -1) != SGX_SUCCESS);
    CHECK_OK(peek(eid, &x, NULL, 0));
    CHECK_OK(talk(eid));
    for (int i = 0; i < 50; i++)
        CHECK_OK(chat(eid));
    return sgx_destroy_enclave(eid);
}
"""
VARIANTS = {"gcc": {}, "clang-O0": {"cc": CLANG, "cflags": ["-O0"]}}
if SDK:
    VARIANTS["sdk"] = {"backend": "sdk-edger8r"}


def record(program, db, *options, mode="direct"):
    environment = {**os.environ, "BUNDLEGEN_MODE": mode}
    done = bundlegen("trace", "-o", db, *options, "--", program, env=environment)
    assert done.returncode == 0, done.stderr
    return db


@pytest.fixture(scope="module", params=VARIANTS)
def program(request, tmp_path_factory):
    files = {"types.h": "#pragma once\ntypedef struct { long a[3]; } handle_t;"}
    folder = tmp_path_factory.mktemp("evidence")
    options = VARIANTS[request.param]
    return build(folder, edl=EDL, enclave=ENCLAVE, host=HOST, files=files, **options)


@pytest.fixture(scope="module")
def db(program):
    folder = program.directory
    return record(program.path, folder / "run.db", "--edl", folder / "test.edl")


@pytest.fixture(scope="module")
def evidence(program, db):
    return call_evidence(str(db), load(str(program.directory / "test.edl")).interface)


def labelled(site):
    """Each frame as its function, and the comment on its line."""

    def label(frame):
        with open(frame.file) as file:
            line = file.readlines()[frame.line - 1]
        return f"{frame.function}:{line.partition('/* ')[2].partition(' */')[0]}"

    return " ".join(map(label, site.frames))


def sites(evidence):
    return {labelled(site): site.count for site in evidence.sites}


def test_the_sites_of_ecalls(evidence):
    assert sites(evidence["get"]) == {
        "wrapper:wrapper outer:outer main:hot": 6,
        "wrapper:wrapper outer:outer main:cold": 1,
        "wrapper:wrapper outer:outer" + " deep:" * 6: 1,
    }
    assert sites(evidence["marked"]) == {"main:marked": 4}
    assert sites(evidence["square"]) == {"main:": 4}
    assert sites(evidence["inner"]) == {"reenter:": 1}


def test_the_sites_of_ocalls(db, evidence):
    assert sites(evidence["ask"]) == {"ask_for:ask talk:talk": 5}
    assert sites(evidence["ask_marked"]) == {"talk:ask_marked": 5}
    assert query(db, "SELECT DISTINCT stack FROM calls WHERE path = 6") == [(None,)]


def test_repeats(evidence):
    expected = {
        "get": Repeats(8, 5, 4),
        "fill": Repeats(4, 2, 1),
        "second": Repeats(4, 2, 2),
        "marked": Repeats(4, 3, 2),
        "square": Repeats(4, 3, 3),
        "ask": Repeats(5, 3, 3),
        "ask_marked": Repeats(5, 3, 2),
        "constant": Repeats(1, 0, 0),
        "peek": Repeats(1, 0, 0),
        "opaque": Repeats(0, 0, 0),
    }
    assert {name: evidence[name].repeats for name in expected} == expected


def test_digests_tell_nothing_of_the_data(program, db, tmp_path):
    assert b"a-secret" not in db.read_bytes()
    again = record(program.path, tmp_path / "run.db", "--edl", program.directory / "test.edl")
    sql = (
        "SELECT arguments FROM calls WHERE arguments UNION SELECT results FROM calls WHERE results"
    )
    assert query(db, sql) and not set(query(db, sql)) & set(query(again, sql))


def test_the_edl_of_another_program_gives_no_digests(program, tmp_path):
    edl = tmp_path / "test.edl"
    edl.write_text("enclave { trusted { public int f([in, string] char *a, [in] long *b); }; };")
    db = record(program.path, tmp_path / "run.db", "--edl", edl)
    assert query(db, "SELECT count(arguments), count(results) FROM calls") == [(0, 0)]


@pytest.mark.parametrize("mode", ["direct", "switchless"])
def test_deferred_ocalls_belong_to_their_ecall(program, tmp_path, mode):
    report = report_of(record(program.path, tmp_path / "run.db", mode=mode))
    assert (counts(report)["say"], counts(report)["constant"]) == (107, 1)
    parents = edges(report, "direct")
    assert parents["talk", "say"] == 7
    assert parents["inner", "whisper"] == parents["reenter", "inner"] == 1
    assert {parent for parent, call in parents if call == "say"} == {"talk", "chat"}
    paths = sum((Counter(call["paths"]) for call in report["calls"].values()), Counter())
    assert paths["deferred"] >= 100
    assert report["run"]["transitions"] == paths["ordinary"] + paths["fallback"] + paths["direct"]


def test_without_debug_information_or_symbols(program, tmp_path):
    copy = shutil.copy(program.path, tmp_path)
    run_tool("strip", "--strip-debug", copy)
    found = call_evidence(str(record(copy, tmp_path / "named.db")))["get"]
    assert found.sites[0].frames == (Frame("outer", None, None), Frame("main", None, None))
    assert (found.sites[0].count, found.repeats) == (7, Repeats())
    run_tool("strip", copy)
    assert call_evidence(str(record(copy, tmp_path / "stripped.db")))["get"].sites == ()


def test_the_report_shows_sites_and_repeats(db):
    text = bundlegen("report", db).stdout
    assert re.search(r"\n  get\n +6 from wrapper \(host.c:\d+\) ← outer \S+ ← main \S+\n", text)
    assert re.search(r"\n  get +8 +5 +4\n", text)
    call = report_of(db)["calls"]["get"]
    assert call["repeats"] == {"compared": 8, "same_arguments": 5, "same_results": 4}
    assert [site["count"] for site in call["sites"]] == [6, 1, 1]
