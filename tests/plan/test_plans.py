"""Plans as values, with no C compiler."""

import pytest

from bundlegen.model.interface import Content, Direction, Side
from bundlegen.model.load import load
from bundlegen.model.options import Options
from bundlegen.model.types import Constant
from bundlegen.plan.frames import Role
from bundlegen.plan.interface import Settings, make_plan
from bundlegen.plan.invalidations import Comparison, IsIntegral, IsUnpadded, Transfer
from bundlegen.plan.sizes import ONE, SizeOfString, SizeOfTarget, SizeOfType, ValueOf

IN, OUT = Direction.IN, Direction.OUT


@pytest.fixture
def plan(tmp_path):
    def make(trusted="public void e(void);", untrusted="", before="", after="", **options):
        path = tmp_path / "e.edl"
        blocks = f"trusted {{ {trusted} }}; untrusted {{ {untrusted} }};"
        path.write_text(f'enclave {{ include "h.h" {before} {blocks} {after} }};')
        loaded = load(str(path), Options())
        assert loaded.interface, loaded.diagnostics
        delegated = options.pop("delegated", ())
        return make_plan(loaded.interface, Settings(**options), delegated)

    return make


def layout(function):
    return [(field.role, field.name, field.type.declare()) for field in function.frame.fields]


def test_an_ecalls_frame_holds_the_size_of_each_string(plan):
    edl = "public long f([in, string] const char *s, [user_check] int *p, [in] int a[2], int x);"
    assert layout(plan(edl).ecalls.functions[0]) == [
        (Role.RESULT, "", "long"),
        (Role.BUFFER, "s", "const char *"),
        (Role.STRING_SIZE, "s", "size_t"),
        (Role.ADDRESS, "p", "int *"),
        (Role.BUFFER, "a", "void *"),
        (Role.VALUE, "x", "int"),
    ]


def test_an_ocalls_frame_holds_errno_and_no_sizes(plan):
    (ocall,) = plan(untrusted="int f([in, string] char *s) propagate_errno;").ocalls.functions
    assert [role for role, _, _ in layout(ocall)] == [Role.RESULT, Role.ERRNO, Role.BUFFER]
    assert ocall.buffers[0].size == SizeOfString("s", is_in_frame=False)


def test_padding_is_cleared_in_what_leaves_the_enclave(plan):
    signature = "f(long double a, double b, real c, [in] long double *d, own g);"
    made = plan(
        f"public long double e{signature}", f"long double o{signature}", "struct own { int x; };"
    )
    ecall, ocall = (side.functions[0].frame.fields for side in (made.ecalls, made.ocalls))
    assert [field.role for field in ecall if field.clears_padding] == [Role.RESULT]
    assert [field.name for field in ocall if field.clears_padding] == ["a", "c"]


@pytest.mark.parametrize(
    ("parameter", "direction", "count", "size", "element"),
    [
        ("[in] int *p", IN, ONE, SizeOfTarget("p"), ONE),
        ("[out, count=n] int *p", OUT, ValueOf("n"), SizeOfTarget("p"), ONE),
        ("[in, out, size=n] int *p", IN | OUT, ONE, ValueOf("n"), SizeOfTarget("p")),
        ("[in, size=8, count=n] void *p", IN, ValueOf("n"), Constant("8", 8), ONE),
        ("[in, size=n] header_t *p", IN, ONE, ValueOf("n"), ONE),
        ("[in, string] char *p", IN, ONE, SizeOfString("p", True), SizeOfTarget("p")),
    ],
)
def test_the_length_of_a_buffer(plan, parameter, direction, count, size, element):
    (found,) = plan(f"public void f({parameter}, size_t n);").ecalls.functions[0].buffers
    assert (found.direction, found.count, found.size) == (direction, count, size)
    assert found.element == element


def test_an_array_counts_its_rows(plan):
    (function,) = plan("public void f([in] int p[2][3]);").ecalls.functions
    row = SizeOfType(function.source.parameters[0].type, (Constant("3", 3),))
    assert (function.buffers[0].count, function.buffers[0].size) == (Constant("2", 2), row)


def test_length_counts_elements_or_bytes(plan):
    edl = """[bundle] public int f([out, count=4, length=return] int *a,
        [out, size=8, length=n] int *b, [out] size_t *n);"""
    a, b, n = plan(edl).ecalls.functions[0].buffers
    assert (a.length.field.role, a.length.unit) == (Role.RESULT, SizeOfTarget("a"))
    assert (b.length.field.name, b.length.unit, n.length) == ("n", ONE, None)
    assert (a.length.is_behind_pointer, b.length.is_behind_pointer) == (False, True)


def test_a_side_describes_only_the_structs_that_it_copies(plan):
    structs = "".join(f"struct {name} {{ size_t n; [count=n] int *p; }};" for name in "abc")
    edl = "public void f([in] struct a *x); [bundle] public void g([in] struct b *x);"
    made = plan(edl, before=structs)
    assert [struct.name for struct in made.deep_structs(Side.TRUSTED)] == ["a", "b"]
    (struct,) = made.deep_structs(Side.UNTRUSTED)
    (member,) = struct.buffers
    assert (struct.name, member.count, member.content) == ("b", ValueOf("n"), Content.BYTES)


def test_ids_and_the_runtimes_own_rows(plan):
    made = plan(
        "public void a(void); [bundle] public void b(void); [memoize] public int c(void);",
        "void o(void); [bundle] void p(void) allow(a);",
        after="bundle void in(void) { b(); }; bundle void out(void) { p(); };",
    )
    functions = made.ecalls.functions + made.ocalls.functions
    assert {f.name: (f.sdk_id, f.id, f.cache) for f in functions} == {
        "a": (0, None, None),
        "b": (1, 0, None),
        "c": (2, 1, 0),
        "in": (3, 2, None),
        "o": (0, None, None),
        "p": (1, 0, None),
        "out": (3, 1, None),
    }
    assert [row.name for row in made.ecalls.sdk_table] == ["a", "b", "c", "bundlegen_entry"]
    assert [row.name for row in made.ocalls.sdk_table] == ["o", "p", "bundlegen_service", "out"]
    assert [(ocall.id, ecall.id) for ocall, ecall in made.allowed] == [(1, 0), (3, 0)]


def test_entries(plan):
    def entries(side, **options):
        (function,) = plan("[memoize] public int f(int x);", **options).ecalls.functions
        return " ".join(entry.name for entry in function.entries_on(side))

    assert entries(Side.UNTRUSTED) == "f f_batch f_async f_cache_counters f_node f_map"
    assert entries(Side.TRUSTED, use_prefix=True) == "f_invalidate f_invalidate_all"
    prefixed = entries(Side.UNTRUSTED, use_prefix=True, graphs=False)
    assert prefixed == "e_f e_f_batch e_f_async e_f_cache_counters"


MARKED = "[bundle] public void e(void);"


@pytest.mark.parametrize(
    ("interface", "only_enclave", "both", "only_host"),
    [
        ({}, "ecall_bridges", "", ""),
        ({"untrusted": "void o(void);", "delegated": ["e"]}, "ocall_bridges", "", ""),
        ({"trusted": MARKED}, "ecall_bridges", "marks marked_ecalls graphs", ""),
        ({"trusted": MARKED, "graphs": False}, "ecall_bridges", "marks marked_ecalls", ""),
        (
            {"trusted": "[memoize] public int e(void);", "before": "option no_graphs;"},
            *("ecall_bridges", "marks marked_ecalls caches", ""),
        ),
        (
            {"trusted": MARKED, "after": "bundle void b(void) { e(); };", "graphs": False},
            *("ecall_bridges bundles", "marks marked_ecalls", ""),
        ),
        (
            {"untrusted": "[bundle] void o(void);", "after": "bundle void b(void) { o(); };"},
            *("ecall_bridges", "marks marked_ocalls", "bundles"),
        ),
    ],
)
def test_each_side_gets_only_the_features_in_use(plan, interface, only_enclave, both, only_host):
    made = plan(**interface)
    assert {item.value for item in made.enclave_features} == {*f"{only_enclave} {both}".split()}
    assert {item.value for item in made.host_features} == {*f"{only_host} {both}".split()}


def test_a_key_compares_only_what_has_exact_bytes(plan):
    edl = "[memoize] public int f(int a, [out] int *b, double c, header_t d, struct pair g);"
    (function,) = plan(edl, before="struct pair { int x; char y; };").ecalls.functions
    assert function.key == (
        Comparison(1, ()),
        Comparison(3, None),
        Comparison(4, (IsIntegral(function.source.parameters[3].type),)),
        Comparison(5, (IsUnpadded("pair", ("x", "y")),)),
    )


def test_patterns_of_invalidations(plan):
    made = plan("""[memoize] public int get(int key, [in, string] const char *name);
        [bundle, invalidates(get(k, s), get(7, _), get)]
        public void put(int k, [in, string] const char *s);""")
    patterns = made.ecalls.functions[1].invalidations
    assert [[(m.field.name, m.transfer) for m in pattern.matches] for pattern in patterns] == [
        [("key", Transfer.ASSIGN), ("name", Transfer.DIGEST)],
        [("key", Transfer.CONVERT)],
        [],
    ]


HASHED = """[bundle] public int f([in, out, count=n] long *p, size_t n, [in, string] char *s);
    [memoize] public int g(int x);"""
TYPES = "struct s { size_t n; [size=n] char *p; }; enum k { A = 2, B };"


def test_the_hash_is_the_same_on_every_python(plan):
    assert hex(plan(HASHED, before=TYPES).hash) == "0x50e529afcf0f3c85"


def test_the_hash_follows_meaning_and_not_layout(plan):
    changes = [("long", "int"), ("in, out", "out"), ("count=n", "size=n"), ("memoize", "bundle")]
    changes += [("A = 2", "A = 3"), ("[size=n] char", "[count=n] char")]
    original = plan(HASHED, before=TYPES).hash
    changed = {plan(HASHED.replace(*c), before=TYPES.replace(*c)).hash for c in changes}
    assert len(changed - {original}) == len(changes)
    assert plan(f"// A remark\n{HASHED}", before=f"\n\n{TYPES}").hash == original
