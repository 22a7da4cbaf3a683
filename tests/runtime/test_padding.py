"""The six bytes of padding in a long double leave the enclave as zeros, on every path.

A compiler may fill them with anything when it stores a number, and usually leaves them alone. So
the generated code is edited to fill them after each store, and to show the host what arrives.
"""

import re

from harness import MODES, build

EDL = """enclave {
    include "real.h"
    trusted {
        public void send(int path);
        public long double unmarked(int x);
        [bundle] public long double value(int x);
        [bundle] public real with_buffer([in] const int *x);
        [memoize] public long double cached(int x);
    };
    untrusted {
        [bundle] void take(long double a, real b);
        void take_unmarked(long double a, real b);
        [bundle] void nothing(void);
    };
    bundle long double in_bundle(int x) { return value(x); };
    bundle void out_bundle(long double a, real b) { nothing(); };
};"""
HEADER = """#pragma once
typedef long double real;
#define FILL(number) __builtin_memset((char *)&(number) + 10, 0x55, 6)
void look(const long double *number);
"""
ENCLAVE = """#include "test_t.h"
#include "check.h"
long double unmarked(int x) { return x; }
long double value(int x) { return x; }
real with_buffer(const int *x) { return *x; }
long double cached(int x) { return x; }
void send(int path)
{
    long double x[2] = {3, 3};
    bundlegen_stream *stream;
    FILL(x[0]);
    FILL(x[1]);
    switch (path) {
    case 0: CHECK_OK(take(x[0], x[1])); break;
    case 1: CHECK_OK(take_unmarked(x[0], x[1])); break;
    case 2: CHECK_OK(out_bundle(x[0], x[1])); break;
    case 3: CHECK_OK(take_batch(2, NULL, BUNDLEGEN_EACH(x), BUNDLEGEN_SAME(x))); break;
    case 4: CHECK_OK(out_bundle_batch(2, NULL, BUNDLEGEN_EACH(x), BUNDLEGEN_SAME(x))); break;
    default:
        CHECK_OK(bundlegen_stream_open(&stream));
        CHECK_OK(take_async(stream, NULL, x[0], x[1]));
        CHECK_OK(bundlegen_stream_close(stream));
    }
}"""
HOST = """#include "test_u.h"
#include "host.h"
static const char *path;
static int seen;
void take(long double a, real b) {}
void take_unmarked(long double a, real b) {}
void nothing(void) {}
void look(const long double *number)
{
    CHECK(*number == 3);
    seen++;
    if (memcmp((const char *)number + 10, (char[6]){0}, 6))
        puts(path);
}

#define RESULT(name, call) do { path = name; y[0] = 0; CHECK_OK(call); look(y); } while (0)
int main(void)
{
    static const char *const ocalls[] = {
        "ocall", "ocall-unmarked", "ocall-bundle", "ocall-batch", "ocall-bundles", "ocall-async"};
    sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH);
    static long double y[2];
    int x = 3;
    bundlegen_stream *stream;
    for (int i = 0; i < 6; i++) {
        path = ocalls[i];
        CHECK_OK(send(eid, i));
    }
    CHECK_EQ(seen, 16);
    CHECK_OK(bundlegen_stream_open(eid, &stream));
    RESULT("ecall", value(eid, y, x));
    RESULT("unmarked", unmarked(eid, y, x));
    RESULT("bundle", in_bundle(eid, y, x));
    RESULT("batch", value_batch(eid, 2, NULL, BUNDLEGEN_EACH(y), BUNDLEGEN_SAME(&x)));
    RESULT("buffers", with_buffer_batch(eid, 2, NULL, BUNDLEGEN_EACH(y), BUNDLEGEN_SAME(&x)));
    RESULT("async", value_async(stream, NULL, y, x) ?: bundlegen_stream_close(stream));
    RESULT("cache-miss", cached(eid, y, x));
    RESULT("cache-hit", cached(eid, y, x));
    CHECK_EQ(cached_cache_counters(eid).hits, 1);
}"""
PATHS = {*re.findall(r'"(ocall[\w-]*)"', HOST), *re.findall(r'RESULT\("([\w-]+)"', HOST)}


def replaced(text, pattern, replacement):
    text, count = re.subn(pattern, replacement, text)
    assert count, pattern
    return text


def paths_that_leak(tmp_path, cc, clears):
    def edit(enclave):
        host = (tmp_path / "test_u.c").read_text()
        host = replaced(host, r".*ms->a, ms->b\).*", r"look(&ms->a); look(&ms->b);\g<0>")
        host = replaced(host, r"\*retval = ms.retval;", "memcpy(retval, &ms.retval, 16);")
        (tmp_path / "test_u.c").write_text(host)

        enclave = replaced(enclave, r"(?m)^    ms\.a = a;", r"\g<0> FILL(ms.a);")
        enclave = replaced(enclave, r".*&ms\.b, &b, .*|    ms\.b = b;", r"\g<0> FILL(ms.b);")
        stores = r"(?m)^    (ms->retval = |.*&ms->retval, ).*"
        enclave = replaced(enclave, stores, r"\g<0> FILL(ms->retval);")
        return enclave if clears else replaced(enclave, r"BUNDLEGEN_CLEAR_PADDING\(ms", "(void)(ms")

    files = {"real.h": HEADER}
    program = build(tmp_path, edl=EDL, enclave=ENCLAVE, host=HOST, files=files, edit=edit, cc=cc)
    outputs = (program.run(env={"BUNDLEGEN_MODE": mode}).stdout for mode in MODES)
    return set("".join(outputs).split())


def test_no_path_leaks_padding(tmp_path, cc):
    assert not paths_that_leak(tmp_path, cc, clears=True)


def test_every_path_leaks_once_nothing_clears_padding(tmp_path):
    assert len(PATHS) == 14
    assert paths_that_leak(tmp_path, "gcc", clears=False) == PATHS
