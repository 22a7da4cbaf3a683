"""C's ordinary spellings build and run with either kind of bridges, and lower to Intel's EDL."""

import pytest
from harness import BUNDLEGEN, SDK, build, needs_sdk, run_tool

HEADER = "#include <stdbool.h>\n#define WIDTH 3\nenum { DEPTH = 2 };\n"
EDL = """
enclave {
    include "shape.h"
    enum level { LOW = -2, MASK = 0xF0u, WIDE = 1 << 4 | 1, };
    struct pair { signed char tag; long long int values[WIDTH]; };
    trusted {
        MARK public long long int scale(const int by, signed char sign, bool twice, enum level at);
        MARK public int first([in, string] char const *const text);
        MARK public int sum([in] const int cells[DEPTH][WIDTH], [in, size=0x2 * 2UL] void const *p);
        MARK public void fill([out, count=WIDTH * DEPTH] short *cells, [in, out] struct pair *pair);
        MARK public char const *same([user_check] char const *text);
        MARK public int ask(void);
    };
    untrusted {
        MARK bool answer([in, count=WIDTH + 1] unsigned char const *bytes, const long int extra);
    };
};
"""
ENCLAVE = """
#include "test_t.h"
long long scale(int by, signed char sign, bool twice, enum level at)
{ return (1LL << 40) * by * sign * (twice ? 2 : 1) + at; }
int first(const char *text) { return text[0]; }
int sum(const int cells[DEPTH][WIDTH], const void *p)
{ return cells[0][0] + cells[DEPTH - 1][WIDTH - 1] + ((const char *)p)[3]; }
void fill(short *cells, struct pair *pair)
{
    for (int i = 0; i < WIDTH * DEPTH; i++) cells[i] = (short)(i + 1);
    pair->values[WIDTH - 1] += pair->tag;
}
const char *same(const char *text) { return text; }
int ask(void)
{
    bool yes = false;
    return answer(&yes, (const unsigned char *)"abcd", -5) == SGX_SUCCESS && yes;
}
"""
HOST = """
#include "host.h"
#include "test_u.h"
bool answer(const unsigned char *bytes, long extra) { return bytes[WIDTH] == 'd' && extra == -5; }
int main(void)
{
    sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH);
    CHECK(LOW == -2 && MASK == 240 && WIDE == 17);
    long long big;
    CHECK_OK(scale(eid, &big, 3, -1, true, LOW));
    CHECK(big == -6 * (1LL << 40) - 2);
    int n;
    CHECK_OK(first(eid, &n, "xyz"));
    CHECK_EQ(n, 'x');
    const int grid[DEPTH][WIDTH] = {{1, 2, 3}, {4, 5, 6}};
    CHECK_OK(sum(eid, &n, grid, "\\1\\2\\3\\4"));
    CHECK_EQ(n, 11);
    short cells[WIDTH * DEPTH + 1] = {0};
    struct pair pair = {-3, {0, 0, 10}};
    CHECK_OK(fill(eid, cells, &pair));
    CHECK(cells[5] == 6 && cells[6] == 0 && pair.values[2] == 7);
    const char *text = "kept", *back;
    CHECK_OK(same(eid, &back, text));
    CHECK(back == text);
    CHECK_OK(ask(eid, &n));
    CHECK_EQ(n, 1);
    puts("done");
}
"""


@pytest.mark.parametrize("mark", ["", "[bundle]"], ids=["plain", "marked"])
def test_they_build_and_run(tmp_path, backend, mark):
    program = build(
        tmp_path,
        edl=EDL.replace("MARK", mark),
        enclave=ENCLAVE,
        host=HOST,
        files={"shape.h": HEADER},
        backend=backend,
    )
    assert program.run().stdout == "done\n"


@needs_sdk
def test_intels_generator_accepts_what_lower_prints(tmp_path):
    (tmp_path / "shape.h").write_text(HEADER)
    (tmp_path / "a.edl").write_text(EDL.replace("MARK", ""))
    (tmp_path / "plain.edl").write_text(run_tool(BUNDLEGEN, "lower", tmp_path / "a.edl"))
    run_tool(SDK / "bin/x64/sgx_edger8r", "plain.edl", cwd=tmp_path)
    run_tool("gcc", "-fsyntax-only", f"-I{SDK}/include", "plain_u.c", cwd=tmp_path)
    assert "sgx_status_t fill(" in (tmp_path / "plain_u.h").read_text()
