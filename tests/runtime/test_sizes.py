"""Sizes that are computed, floating, or named by a header, and names that Intel's C cannot take."""

import pytest
from harness import BuildError, build

EDL = """
enclave {
    import "part.edl";
    struct row { double n; [count=n] int *values; };
    trusted {
        %(mark)s public long pairs([in, count=n * 2] const int *values, int n);
        %(mark)s public void fill([out, size=(bits + 7) / 8] uint8_t *bytes, size_t bits);
        %(mark)s public int body([in, size=n - 4] const char *data, size_t n);
        %(mark)s public int share([in, size=8 / n] const char *data, size_t n);
        %(mark)s public long rounded([in, count=n] const int *values, double n);
        %(mark)s public long rounded_member([in] struct row *row);
        %(mark)s public bool is_long([in, string] const char *s, size_t s_len);
        public int ask(size_t width, size_t height);
    };
    untrusted { %(mark)s void draw([out, size=w * h + 1] char *text, size_t w, size_t h); };
    %(bundle)s
};
"""
BUNDLE = "bundle long some([in] int values[4], int n) { return pairs(values, n); };"
ENCLAVE = r"""
#include <string.h>
#include "test_t.h"

static long sum(const int *values, int n)
{
    long total = 0;
    while (n--)
        total += values[n];
    return total;
}
int one(void) { return 1; }
long pairs(const int *values, int n) { return sum(values, 2 * n); }
long rounded(const int *values, double n) { return sum(values, (int)n); }
long rounded_member(struct row *row) { return rounded(row->values, row->n); }
void fill(uint8_t *bytes, size_t bits) { memset(bytes, 1, (bits + 7) / 8); }
int body(const char *data, size_t n) { return data[n - 5]; }
int share(const char *data, size_t n) { return data[8 / n - 1]; }
bool is_long(const char *s, size_t s_len) { return strlen(s) > s_len; }
int ask(size_t width, size_t height)
{
    char text[9] = "........";
    return draw(text, width, height) ? -1 : (int)strlen(text) + 10 * (text[7] == '.');
}
"""
HOST = r"""
#include "host.h"
#include "test_u.h"
#define REFUSED(call) CHECK_EQ(call, SGX_ERROR_INVALID_PARAMETER)

void draw(char *text, size_t w, size_t h) { memset(text, '#', w * h); }

int main(void)
{
    sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH);
    int values[] = {1, 2, 3, 4}, got;
    uint8_t bytes[3] = {0};
    long sum;
    bool answer;
    CHECK_OK(one(eid, &got));
    CHECK_OK(pairs(eid, &sum, values, 2));
    CHECK_EQ(sum, 10);
    REFUSED(pairs(eid, &sum, values, -1));
    CHECK_OK(fill(eid, bytes, 9));
    CHECK(bytes[1] == 1 && bytes[2] == 0);
    REFUSED(fill(eid, bytes, SIZE_MAX - 3));
    REFUSED(fill(eid, bytes, SIZE_MAX / 2));
    CHECK_OK(body(eid, &got, "ab", 6));
    CHECK_EQ(got, 'b');
    REFUSED(body(eid, &got, "ab", 3));
    CHECK_OK(share(eid, &got, "ab", 4));
    CHECK_EQ(got, 'b');
    REFUSED(share(eid, &got, "ab", 0));
    CHECK_OK(rounded(eid, &sum, values, 3.9));
    CHECK_EQ(sum, 6);
    CHECK_OK(rounded_member(eid, &sum, &(struct row){2.9, values}));
    CHECK_EQ(sum, 3);
    CHECK_OK(is_long(eid, &answer, "abc", 2));
    CHECK(answer);
    CHECK_OK(is_long(eid, &answer, "abc", 3));
    CHECK(!answer);
    CHECK_OK(ask(eid, &got, 2, 3));
    CHECK_EQ(got, 16);
    CHECK_OK(ask(eid, &got, (size_t)1 << 32, (size_t)1 << 32));
    CHECK_EQ(got, -1);
#ifdef MARKED
    CHECK_OK(some(eid, &sum, values, 1));
    CHECK_EQ(sum, 3);
    CHECK_EQ(some(eid, &sum, values, 3), BUNDLEGEN_ERROR_CHECK_FAILED);
#endif
    puts("right");
}
"""


@pytest.mark.parametrize("mark", ["", "[bundle]"])
def test_a_size_is_exact_or_the_call_is_refused(tmp_path, backend, mark):
    program = build(
        tmp_path,
        edl=EDL % {"mark": mark, "bundle": mark and BUNDLE},
        enclave=ENCLAVE,
        host=HOST,
        files={"part.edl": "enclave { trusted { public int one(void); }; };"},
        host_cflags=["-DMARKED"] if mark else [],
        backend=backend,
    )
    for mode in ("direct", "switchless"):
        assert program.run(env={"BUNDLEGEN_MODE": mode}).stdout == "right\n"


def with_sizes(tmp_path, header, sizes, **options):
    parameters = ", ".join(f"[in, size={size}] void *p{i}" for i, size in enumerate(sizes))
    edl = f"""enclave {{
        include "sizes.h"
        trusted {{ public void f(void); }};
        untrusted {{ void g({parameters}); }};
    }};"""
    return build(
        tmp_path,
        edl=edl,
        enclave="void f(void) {}",
        host='#include <stdio.h>\nvoid g(void) {}\nint main(void) { puts("built"); }',
        files={"sizes.h": header},
        **options,
    )


def test_every_kind_of_integer_constant_can_be_a_size(tmp_path, backend, cc):
    header = "#define A 2 + 2\n#define B sizeof(long)\nenum { C = 3 };\nstatic const size_t D = 8;"
    header += "\n#define E (D * 2)"
    program = with_sizes(tmp_path, header, "ABCDE", backend=backend, cc=cc)
    assert program.run().stdout == "built\n"


@pytest.mark.parametrize("header", ["size_t N(void);", "extern size_t N;", "extern char N[4];"])
def test_nothing_else_from_a_header_can(tmp_path, backend, cc, header):
    with pytest.raises(BuildError, match=r"BUNDLEGEN_ASSERT_INTEGER_CONSTANT\(N\)"):
        with_sizes(tmp_path, header, "N", backend=backend, cc=cc)
