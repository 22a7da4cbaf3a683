"""Each input must raise exactly one error, at the place that ^ stands before."""

import re

import pytest
from harness import ROOT

from bundlegen.diagnostics import Code

BASE = """enclave {
    struct deep { size_t n; [count=n] int *v; }; struct pair { int a; int b; };
    trusted {
        [bundle] public int f(int x); public int plain(void);
        [bundle] public void put([in, count=n] const int *p, size_t n);
        [bundle] public void take([out] int *p);
        [bundle] public int *opaque([user_check] int *p);
        [bundle] public void deeply([in] struct deep *d);
        [memoize] public int get(int k);
        %s
    };
    untrusted { [bundle] int out(void); %s };
    %s
};"""
BUNDLE = (
    "bundle int b([in, count=2] const int *in, [user_check] int *u, [in, out] struct deep *d) {"
)

ECALLS = [
    ("E004", "public void g(^int);"),
    ("E102", "public void ^f(void);"),
    ("E103", "public void g(^long char x);"),
    ("E104", "public void g([in] int a[^1 / 0]);"),
    ("E105", "public void g([in] int a^[]);"),
    ("E106", "public void g([^inn] int *p);"),
    ("E107", "public void g(^[in] int x);"),
    ("E108", "public void g([in, ^user_check] int *p);"),
    ("E109", "public void g(int *^p);"),
    ("E110", "public void g([in, size=n] char *^p, [in] int *n);"),
    ("E111", "public void g([in, ^string] int *p);"),
    ("E112", "public void g(struct deep ^d);"),
    ("E113", "public int g([out, size=4, length=return] char *^p);"),
    ("E201", "[^bundle] void g(void);"),
    ("E201", "[bundle] public void g(void) ^transition_using_threads;"),
    ("E201", "[memoize(capacity=^0)] public int g(void);"),
    ("E202", "[memoize] public int g([in, out] int *^p);"),
    ("E202", "[memoize] public int g([in] struct deep *^p);"),
    ("E203", "[invalidates(^f)] public void g(void);"),
    ("E203", "[invalidates(^nothing)] public void g(void);"),
    ("E203", "[invalidates(^get(1, 2))] public void g(void);"),
    ("E203", "[invalidates(^get(return))] public void g(void);"),
    ("E204", "[bundle(defer)] public void ^g(void);"),
    ("E108", "[memoize, ^lazy] public int g(void);"),
    ("E108", "[memoize, ^prefetches(get(1))] public int g(void);"),
    ("E201", "[^lazy(1)] public void g(void);"),
    ("E201", "[^lazy] void g(void);"),
    ("E206", "[lazy] public void g([out] int *^p);"),
    ("E206", "[lazy] public void g([in] struct deep *^p);"),
    ("E206", "[lazy] public void *^g(void);"),
    ("E206", "[lazy] public double ^g(void);"),
    ("E206", "[lazy] public struct pair ^g(void);"),
    ("E207", "[^prefetches] public void g(void);"),
    ("E207", "[prefetches(^get)] public void g(void);"),
    ("E207", "[prefetches(^nothing(1))] public void g(void);"),
    ("E207", "[prefetches(^f(1))] public void g(void);"),
    ("E207", "[prefetches(^get(_))] public void g(void);"),
    ("E207", "[prefetches(^get(1, 2))] public void g(void);"),
    ("E207", "[prefetches(^get(return))] public void g(void);"),
    ("E207", "[prefetches(^get(p))] public void g([in] int *p);"),
    ("E207", "[memoize] public int h([in] int *p); [prefetches(^h(0))] public void g(void);"),
    ("E207", "[bundle(direct), memoize] public int h(void); [prefetches(^h())] public void g();"),
    ("E401", "public void g(int ^eid);"),
    ("E401", "public void ^bundlegen_x(void);"),
    ("E402", "public void g_batch(void); [bundle] public void ^g(void);"),
    ("E403", "public void g([in] struct none *^p);"),
    ("E004", "public void g(int ^(*callback)(int));"),
    ("E401", "public void g(int ^linux);"),
    ("E401", "\n#define A\npublic void g(int ^linux);"),
    ("E104", "public void g([in, size=plain] char *^p);"),
    ("E104", "public void g([in, size=^n << 1] char *p, size_t n);"),
    ("E104", "public void g([in, size=^n / 0] char *p, size_t n);"),
    ("E110", "public void g([in, size=n + ^-1] char *p, size_t n);"),
    ("E110", "public void g([in, size=2 * n] char *^p, double n);"),
    ("E110", "public void g([in, size=2 * n] char *^p, [in] int *n);"),
    ("E002", f"public void g([in, size=^n{' + n' * 16}] char *p, size_t n);"),
]
OCALLS = [
    ("E101", "void g(void) allow(^none);"),
    ("E106", "[^defer] void g(void);"),
    ("E106", "[^spin] void g(void);"),
    ("E108", "[memoize] int h(void); [memoize, ^invalidates(h)] int g(void);"),
    ("E201", "[bundle(direct, ^defer)] void g(void);"),
    ("E201", "[bundle(defer)] void g(void) ^transition_using_threads;"),
    ("E202", "[memoize] void ^g(int x);"),
    ("E202", "[memoize] int g([in, out] int *^p);"),
    ("E202", "[memoize] int g([in] struct deep *^p);"),
    ("E203", "[invalidates(^get)] void g(void);"),
    ("E203", "[invalidates(^out)] void g(void);"),
    ("E203", "[memoize] int h(int k); [invalidates(^h(1, 2))] void g(void);"),
    ("E204", "[bundle(defer)] int ^g(void);"),
    ("E204", "[bundle(defer)] void *^g(void);"),
    ("E204", "[bundle(defer)] void g([out] int *^p);"),
    ("E204", "[bundle(defer)] void g([in, out] int ^p[2]);"),
    ("E204", "[bundle(defer)] void ^g(void) allow(plain);"),
    ("E204", "[bundle(defer)] void ^g(void) propagate_errno;"),
    ("E204", "[memoize] int h(void); [bundle(defer), invalidates(^h)] void g(void);"),
    ("E206", "[lazy] void ^g(void);"),
    ("E207", "[prefetches(^get(1))] void g(void);"),
    ("E402", "void g_invalidate(void); [memoize] int ^g(void);"),
]
BODIES = [
    ("E301", "return ^nope();"),
    ("E301", "return ^plain();"),
    ("E302", "f(1); return ^out();"),
    ("E303", "return ^b(in, u, d);"),
    ("E304", "return ^f(1, 2);"),
    ("E304", "return f(^u);"),
    ("E304", "int x; take(^x); return 0;"),
    ("E304", "take(^in); return 0;"),
    ("E304", "char c; take(^&c); return 0;"),
    ("E304", "put(^d, 1); return 0;"),
    ("E304", "take(^&d->n); return 0;"),
    ("E305", "return f(*^u);"),
    ("E305", "return f(^opaque(u)[1]);"),
    ("E305", "put(^u, 1); return 0;"),
    ("E305", "opaque(^u + 1); return 0;"),
    ("E306", "int x; opaque(^&x); return 0;"),
    ("E306", "opaque(^d->v); return 0;"),
    ("E306", "const int *p = ^in; return f(1);"),
    ("E306", "return f((int)^in);"),
    ("E307", "if (f(1)) return 1; ^"),
    ("E307", "while (1) { if (f(1)) break; return 1; } ^"),
    ("E307", "f(1); ^return;"),
    ("E308", "^in[0] = 1; return f(1);"),
    ("E308", "^d->n = 100; return f(1);"),
    ("E308", "^d->v = NULL; return f(1);"),
    ("E308", "struct pair p; return f(p.^c);"),
    ("E308", "int x = ^x + 1; return f(1);"),
    ("E308", "return f(^1 / 0);"),
    ("E309", "^break; return f(1);"),
    ("E309", "^-f(1); return 0;"),
    ("E310", "return f(^010);"),
    ("E102", "int ^u; return f(1);"),
    ("E103", "struct deep ^copy; return f(1);"),
    ("E002", "int ^big[100000]; return f(1);"),
    ("E403", "return f(^typo);"),
]
CASES = [
    *((code, BASE % (text, "", "")) for code, text in ECALLS),
    *((code, BASE % ("", text, "")) for code, text in OCALLS),
    *((code, BASE % ("", "", f"{BUNDLE} {text}}};")) for code, text in BODIES),
    ("E301", BASE % ("", "", "bundle int ^b(void) { return 1; };")),
    ("E308", BASE % ("", "", "bundle int b([in] int a[3]) { return f(^sizeof a); };")),
    ("E203", BASE % ("[invalidates(^h)] public void g(void);", "[memoize] int h(void);", "")),
    ("E110", BASE % ("", "", "struct s { size_t n; [^size=n * 2] char *p; };")),
    ("E114", BASE % ("", "", "option ^no_graph;")),
    ("E004", BASE % ("", "", "option ^;")),
    ("E004", BASE % ("option no_graphs^;", "", "")),
    ("E005", 'enclave { from ^"none.edl" import *; };'),
    ("E006", 'enclave { from ^"e.edl" import *; };'),
    ("E501", "^enclave { trusted { void f(void); }; };"),
]


@pytest.mark.parametrize(("code", "text"), CASES, ids=[code for code, _ in CASES])
def test_one_located_error(cli, code, text):
    lines = text.partition("^")[0].split("\n")
    done = cli("e.edl", "--format", "json", files={"e.edl": text.replace("^", "")})
    found = [(item["code"], item["line"], item["column"]) for item in done.diagnostics]
    assert (done.status, found) == (1, [(code, len(lines), len(lines[-1]) + 1)])


def test_all_errors_come_in_one_run_with_their_true_places(cli):
    files = {
        "e.edl": '/* two\nlines */ #define BAD int *\nenclave { from "lib.edl" import *;\n'
        "trusted { public void f(BAD p); public void g(int x y); }; };",
        "lib.edl": "enclave { untrusted {\n\tvoid h(char *text);\n}; };",
    }
    files["e.edl"] = files["e.edl"].replace("/* two\nlines */ #", "/* one */\n#")
    found = cli("check", "e.edl", "--format", "json", files=files).diagnostics
    assert [(item["file"], item["line"], item["code"]) for item in found] == [
        ("e.edl", 4, "E109"),
        ("e.edl", 4, "E004"),
        ("lib.edl", 2, "E109"),
    ]


def test_the_text_of_an_error(cli):
    done = cli("e.edl", files={"e.edl": "enclave {\n  trusted { public void f(int *data); };\n};"})
    assert done.err.rstrip() == (
        "error[E109]: pointer `data` has no direction\n"
        " --> e.edl:2:32\n"
        "  |\n"
        "2 |   trusted { public void f(int *data); };\n"
        "  |                                ^^^^\n"
        "  = help: write `[in]`, `[out]` or `[in, out]` to copy what it points to,\n"
        "          or `[user_check]` to pass only the address"
    )


def test_a_missing_import_names_its_importer_and_the_folders(cli):
    files = {"e.edl": 'enclave { from "x.edl" import *; };'}
    text = cli("check", "e.edl", "--search-path", "one:two", files=files).err
    assert all(word in text for word in ("e.edl:1", "one", "two"))


@pytest.mark.parametrize(
    "files",
    [
        {"e.edl": b" " * (16 * 2**20 + 1)},
        {"e.edl": "enclave { enum e { A = " + "(" * 65 + "1" + ")" * 65 + " }; };"},
        {"e.edl": "enclave { enum e { A = 1" + " + 1" * 5000 + " }; };"},
        {
            f"{'e' + 'x' * n}.edl": f'enclave {{ from "ex{"x" * n}.edl" import *; }};'
            for n in range(70)
        },
    ],
    ids=["size", "brackets", "operators", "imports"],
)
def test_limits(cli, files):
    assert "error[E002]" in cli("check", "e.edl", files=files).err


def test_the_manual_explains_every_code():
    text = (ROOT / "docs/diagnostics.md").read_text() + (ROOT / "docs/lints.md").read_text()
    assert {code.value for code in Code} == set(re.findall(r"\b[EW]\d{3}\b", text))
