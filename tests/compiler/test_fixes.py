"""The fixes that diagnostics carry, as `check --format json` gives them."""

import pytest

from bundlegen.diagnostics import Edit, Span
from bundlegen.edit.changes import apply_edits

FRAME = "enclave {\n struct s { int value; };\n trusted {\n %s\n };\n %s\n};"
MARKED = "[bundle] public int fetch(int key);"


def fixes_of(cli, text):
    found = cli("check", "--format", "json", "a.edl", files={"a.edl": text}).diagnostics
    return {
        fix["title"]: [Edit(Span(*map(e.get, Span._fields)), e["text"]) for e in fix["edits"]]
        for diagnostic in found
        for fix in diagnostic["fixes"]
    }


@pytest.mark.parametrize(
    ("ecalls", "bundle", "title", "old", "new"),
    [
        ("[bundle] const char *f(void);", "", "Make it `public`", "const", "public const"),
        ("[cdecl, bundle] public int f();", "", "Remove `cdecl`", "cdecl, ", ""),
        ("public int f([in, count=2] int a[2]);", "", "Remove `count`", ", count=2", ""),
        ("public int f()allow(f);", "", "Remove `allow`", "allow(f)", ""),
        ("public int f(int *p);", "", "Add `in, out`", "int *p", "[in, out] int *p"),
        ("public int f([out] char *p);", "", "Add `count=1`", "out", "out, count=1"),
        ("[memoize] public int get(); [invalidates(gett)] public int f();", "", "", "gett", "get"),
        (MARKED, "bundle void b(void) { fetc(1); };", "", "fetc(", "fetch("),
        (MARKED, "bundle void b(int key) { fetch(keys); };", "", "keys", "key"),
        (MARKED, "bundle void b(struct s x) { fetch(x.valeu); };", "", "valeu", "value"),
        (
            "public int f();",
            "bundle void b() { f(); };",
            "Mark `f` as bundle",
            "pub",
            "[bundle] pub",
        ),
    ],
)
def test_a_fix_leaves_a_clean_file(cli, ecalls, bundle, title, old, new):
    text = FRAME % (ecalls, bundle)
    (change,) = apply_edits(fixes_of(cli, text)[title or f"Change to `{new.rstrip('(')}`"])
    assert change.text == text.replace(old, new)
    assert cli("check", "a.edl", files={"a.edl": change.text}) == (0, "", "")


@pytest.mark.parametrize(
    "ecall",
    [
        "public int f([in, size=lenn] void *p, size_t len);",  # the error stands on `p`
        "\n#define MARK bundel\n[MARK] public int f(void);",
    ],
)
def test_only_the_misspelt_word_is_ever_replaced(cli, ecall):
    assert fixes_of(cli, FRAME % (ecall, "")) == {}
