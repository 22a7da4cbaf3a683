"""What the C of a bundle's body does: its order, its laziness, its loops and its checks."""

import pytest
from harness import CLANG, GCC, build

HEADER = """
    typedef struct { unsigned small : 3; int items[2]; } bits_t;
    typedef struct { const int fixed; } frozen_t;
    typedef __int128_t wide_t;
    extern int counter;
    #define NOTHING 0
    #define ADVANCE (i++)
    #define element_size 16
    #define region 4
    typedef int len;
"""
FUNCTIONS = """
    [bundle] public int next(void);
    [bundle] public int pair(int left, int right);
    [bundle] public int bump([in, out] int *value);
    [bundle] public int is_null([user_check] void *pointer, int other);
    [bundle] public frozen_t freeze(int value);
    [bundle] public size_t length([in, string] const char *text);
    [bundle] public int sum(len left, int right);
    [bundle] public void *nowhere(void);
    public int reset(void);"""
ENCLAVE = """#include <string.h>
    #include "test_t.h"
    int counter;
    int next(void) { return ++counter; }
    int pair(int left, int right) { return 10 * left + right; }
    int bump(int *value) { return ++*value; }
    int is_null(void *pointer, int other) { return !pointer + other; }
    frozen_t freeze(int value) { return (frozen_t){value}; }
    size_t length(const char *text) { return strlen(text); }
    int sum(len left, int right) { return left + right; }
    void *nowhere(void) { return NULL; }
    int reset(void) { int calls = counter; counter = 0; return calls; }"""

FAILS = None
# A body, its result, and how often it calls `next`. `zero` is 0, and `data` is {5, 6, 7}.
CASES = [
    # From left to right.
    ("return pair(next(), next());", 12, 2),
    ("return pair(pair(next(), next()), next());", 123, 3),
    ("return next() < next();", 1, 2),
    ("int x = 1; return pair(x, bump(&x));", 12, 0),
    ("int x = 1; return pair(bump(&x), x);", 22, 0),
    ("int x = 1; return pair(x++, x++) * 10 + x;", 123, 0),
    ("int x = 1; return pair(x = 4, x = 5);", 45, 0),
    ("int x = 1; x += bump(&x); return x;", 3, 0),
    ("int x = 4; x |= bump(&x) * 2; return x;", 14, 0),
    ("return pair(*data, bump(data));", 56, 0),
    ("return pair(counter, next());", 1, 1),
    ("data[next()] = next(); return data[1];", 2, 2),
    ("int i = 0; data[i] = ++i; return pair(data[0], data[i]);", 16, 0),
    ("data[3] = next(); return 0;", FAILS, 0),
    ("return pair(next(), 1 / zero) + next();", FAILS, 1),
    # A saved operand keeps its meaning.
    ("bits_t b; b.small = 1; return b.small > -next();", 1, 1),
    ("bits_t b; b.small = 7; return pair(b.small++, b.small);", 70, 0),
    ("bits_t b; b.small = 2; return 8 / b.small + (1 << b.small) + b.items[next()];", 8, 1),
    ("return is_null(NOTHING, next());", 2, 1),
    ("unsigned char c = 255; return (c += 2) + sizeof(c++) + c;", 3, 0),
    # Only what C evaluates is evaluated.
    ("return zero && next();", 0, 0),
    ("return !zero || data[9];", 1, 0),
    ("return (zero || next() + 4) + (7 && next());", 2, 2),
    ("return zero ? 1 / zero : next();", 1, 1),
    ("return (!zero ? -next() : 1u) > 0;", 1, 1),
    ("return (!zero ? next() : 0.5) / 2 * 4;", 2, 1),
    ("return (zero ? freeze(next()) : freeze(8)).fixed;", 8, 0),
    ("bits_t b; b.small = 3; return zero ? b.items[next()] : b.small;", 3, 0),
    ("return sizeof(next()) + sizeof(data[9] / zero);", 8, 0),
    # `continue` reaches the step and the condition.
    ("int s; for (int i = 0; i < 4; i = next()) { if (i == 2) continue; s += i; } return s;", 4, 4),
    ("int s; while (next() < 4) { if (counter == 2) continue; s++; } return s;", 2, 4),
    ("int s; do { if (++s < 9) continue; return -1; } while (next() < 3); return s;", 3, 3),
    ("int s; for (int i; i < 3; i = next()) { int i = 7; s += i; } return s;", 21, 3),
    ("int s; for (; s < 9; next()) { for (int j; j < 2; j++) continue; s += 5; } return s;", 10, 2),
    # A check counts only where it has run, and while its index is unchanged.
    ("if (zero) data[3] = 1; return data[3];", FAILS, 0),
    ("int i = 3; int x = zero && data[i]; return data[i];", FAILS, 0),
    ("int i = 2; data[i] = 0; i++; return data[i];", FAILS, 0),
    ("int i = 1; data[i] = 0; bump(&i); return data[i];", 7, 0),
    ("int i = 1; data[i] = 0; if (!zero) i = 2; return data[i];", 7, 0),
    ("int i = 0; int s = data[i]; while (i < 3) { s += data[i]; i++; } return s;", 23, 0),
    ("int i = 0; data[i] = 0; { int i = 2; return data[i]; }", 7, 0),
    ("data[2] = 0; { int data[2]; return data[2]; }", FAILS, 0),
    ("int own[2]; own[1] = 1; return own[2];", FAILS, 0),
    # Names from a header.
    ("int i = 0; int s = data[i]; s += ADVANCE; return s + data[i];", 11, 0),
    ("int i = 0; int s = data[i]; while (i < 2) { s += data[i]; s += ADVANCE; } return s;", 17, 0),
    ("int len = 1; return sum(len, bump(&len));", 3, 0),
    ("return NOTHING == nowhere();", 1, 0),
    # Operands at the ends of their ranges.
    ("wide_t i = 1; return data[(i << 64) + 1];", FAILS, 0),
    ("wide_t i = 1; return 1 << (i << 64);", FAILS, 0),
    ("char i = -1; return data[i];", FAILS, 0),
    ("return zero << 32;", FAILS, 0),
    ("return (1L << 32) >> 31;", 2, 0),
    ("return 1.0 / zero > 1e300;", 1, 0),
    ('return length("' + r"a \"long\" one, " * 20 + '");', 280, 0),
]


@pytest.mark.parametrize("cc", [GCC, CLANG])
def test_bodies_do_the_same_under_each_compiler(tmp_path, cc):
    bundles, checks = "", ""
    for number, (body, result, calls) in enumerate(CASES):
        # The first call gives each bundle a side.
        bundles += f"bundle int b{number}(int zero, [in, count=3] int *data) "
        bundles += f"{{ pair(0, 0); {body} }};\n"
        call = f"b{number}(eid, &result, 0, data)"
        if result is FAILS:
            checks += f"CHECK_EQ({call}, BUNDLEGEN_ERROR_CHECK_FAILED);"
        else:
            checks += f"CHECK_OK({call}); CHECK_EQ(result, {result});"
        checks += f"CHECK_OK(reset(eid, &result)); CHECK_EQ(result, {calls}); /* {number} */\n"
    program = build(
        tmp_path,
        files={"types.h": f"#pragma once\n{HEADER}"},
        edl=f'enclave {{ include "types.h" trusted {{ {FUNCTIONS} }}; {bundles} }};',
        enclave=ENCLAVE,
        host=f"""#include "test_u.h"
            #include "host.h"
            int main(void) {{
                sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH);
                int result, data[] = {{5, 6, 7}};
                {checks}
            }}""",
        cc=cc,
    )
    program.run()
