"""What is printed loads as the model that it was printed from."""

import random
from dataclasses import fields, is_dataclass

import pytest
from harness import ROOT

from bundlegen.edl.printer import print_bundle, print_declaration, print_interface
from bundlegen.model.load import load

FRAME = """enclave {
    struct pair { int a; int b[2]; };
    struct blob { size_t n; [size=n] char *bytes; };
    trusted {
        [bundle] public int f(int x);
        [bundle] public void text([in, string] const char *s);
        [bundle] public void fill([out] int *p);
    };
    bundle void b(int x, int y, [in, out] int *p, [in] struct pair *s, [in] struct blob *d) {
        f(0);
        %s
    };
};"""


def shape(node):
    """A model without its places and comments."""
    if is_dataclass(node):
        names = (field.name for field in fields(node))
        ignored = ("span", "comment")
        return type(node), [shape(getattr(node, name)) for name in names if name not in ignored]
    return list(map(shape, node)) if isinstance(node, tuple) else node


def assert_survives(interface, loaded):
    again = loaded(print_interface(interface)).interface
    assert shape((again.types, again.functions)) == shape((interface.types, interface.functions))


def test_every_edl_file_of_the_project(loaded):
    paths = [path for folder in ("tests", "examples") for path in (ROOT / folder).rglob("*.edl")]
    interfaces = list(filter(None, (load(str(path)).interface for path in paths)))
    assert sum(len(interface.bundles) for interface in interfaces) > 20
    for interface in interfaces:
        assert_survives(interface, loaded)


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("x = ((x - y) - (x - (y * 2)));", "x = x - y - (x - y * 2);"),
        ("x = - -y + +(+x) - ~(!y);", "x = -(-y) + +(+x) - ~!y;"),
        ("x = (x ? y : 1) ? (y = 2) : (x ? 3 : 4);", "x = (x ? y : 1) ? y = 2 : x ? 3 : 4;"),
        ("p[0]++; (*p)--; ++x; x <<= 2;", "(*p)++; (*p)--; x += 1; x <<= 2;"),
        ("x = (*s).a + s[1].b[0] + d->bytes[1];", "x = s->a + s[1].b[0] + d->bytes[1];"),
        ("fill(&*p); fill(&x); fill(0); fill(&s->b);", "fill(&p[0]); fill(&x); fill(NULL); fill"),
        ("(void)f((char)(x + 1) + sizeof x);", "(void)f((char)(x + 1) + sizeof(x));"),
        (r'text("\x01" ); text("é\"\n??/1");', r'text("\001"); text("\303\251\"\n?\?/1");'),
        ("x = 'a' - '\\xff';", "x = 97 - -1;"),
        ("const int a[2] = {1, x}; x = a[1];", "const int a[2] = {1, x}; x = a[1];"),
        ("struct pair q = {1};", "struct pair q; q.a = 1;"),
        ("if (x) f(1); else if (y) f(2); else;", "if (x) { f(1); } else if (y) { f(2); } else { }"),
        ("for (int i = 0; i < x; i++, y--) continue;", "for (int i = 0; i < x; i++, y--) { cont"),
        ("for (int i = 0, j = 1;;) break;", "{ int i = 0; int j = 1; for (;;) { break; } }"),
        ("do x--; while (x); while (y) return;", "do { x--; } while (x); while (y) { return; }"),
    ],
)
def test_statements(loaded, written, printed):
    interface = loaded(FRAME % written).interface
    assert printed in " ".join(print_bundle(interface.bundles[0]).split())
    assert_survives(interface, loaded)


def test_random_expressions(loaded):
    chance = random.Random(1)
    binary = [*"+-*/%&|^<>", "<<", ">>", "<=", "==", "!=", "&&", "||"]

    def expression(depth):
        if not depth:
            return chance.choice(["x", "7", "*p", "s->a", "y++"])
        a, b, c = (f"({expression(chance.randrange(depth))})" for _ in range(3))
        forms = [f"{a} {chance.choice(binary)} {b}"] * 4 + [chance.choice("-+~!") + a]
        forms += [f"{a} ? {b} : {c}", f"(long){a}", f"p[{a}] += {b}", f"f({a})", f"sizeof{a}"]
        return chance.choice(forms)

    statements = "\n".join(f"x = {expression(5)};" for _ in range(200))
    assert_survives(loaded(FRAME % statements).interface, loaded)


def test_declarations_keep_every_word(loaded):
    ecalls = [
        "[memoize(capacity=8, policy=fifo)] public int get(int key, int other);",
        "[bundle(direct), invalidates(get, get(key, _), get == return)] public int put(int key);",
        "[bundle] public int read([out, size=n, length=return] void *into, size_t n);",
        "void hidden([in, isptr, readonly, size=4] text_t t, [user_check] int a[2][3]);",
    ]
    ocall = "[cdecl, dllimport] int o(void) allow(hidden) propagate_errno transition_using_threads;"
    text = f"enclave {{ trusted {{ {' '.join(ecalls)} }}; untrusted {{ {ocall} }}; }};"
    assert list(map(print_declaration, loaded(text).interface.functions)) == [*ecalls, ocall]
