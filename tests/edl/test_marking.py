"""Which marks a function may get, and the edits that give them."""

from dataclasses import replace
from pathlib import Path

import pytest

from bundlegen.edit.changes import apply_edits
from bundlegen.edl.bundles import in_sequence
from bundlegen.edl.eligibility import Facts, why_direct, why_unmarkable
from bundlegen.edl.marking import EdlEditor, Marks, Unmarkable

FRAME = """enclave { trusted {
    %s
    [memoize] public int g(int k);
    [memoize] public int h(int k);
}; };"""
ALL = Marks(direct=True, invalidates=("g", "h"))


@pytest.mark.parametrize(
    ("before", "marks", "after"),
    [
        ("", Marks(), "[bundle] "),
        ("", Marks(memoize=True), "[memoize] "),
        ("", ALL, "[bundle(direct), invalidates(g, h)] "),
        ("[bundle] ", Marks(), "[bundle] "),
        ("[bundle] ", Marks(memoize=True), "[memoize, bundle] "),
        ("[bundle] ", ALL, "[invalidates(g, h), bundle(direct)] "),
        ("[memoize(capacity=2)] ", Marks(True, True), "[bundle(direct), memoize(capacity=2)] "),
        ("[invalidates(h)] ", ALL, "[bundle(direct), invalidates(g, h)] "),
        ("[invalidates(g(k))] ", Marks(invalidates=("g",)), "[invalidates(g, g(k))] "),
    ],
)
def test_a_function_gets_only_what_it_lacks(loaded, before, marks, after):
    def edits(prefix):
        result = loaded(FRAME % f"{prefix}public int f(int k);")
        return EdlEditor(result).mark(result.interface.ecalls[0], marks)

    texts = [change.text for change in apply_edits(edits(before))]
    assert texts == ([] if before == after else [FRAME % f"{after}public int f(int k);"])
    assert edits(after) == []


@pytest.mark.parametrize(
    ("written", "reason"),
    [("\n#define F public int f(void);\nF", "a macro"), ('\n#include "f.inc"\n', "#include")],
)
def test_what_the_preprocessor_writes_is_refused(loaded, written, reason):
    Path("f.inc").write_text("public int f(void);\n")
    result = loaded(FRAME % written)
    with pytest.raises(Unmarkable, match=reason):
        EdlEditor(result).mark(result.interface.ecalls[0], Marks())


@pytest.mark.parametrize(
    ("end", "added"),
    [
        ("\n};", "\n\n\t// Why.\n\tbundle void b(void) {\n\t\tf();\n\t};\n};"),
        ("} /* } */ ;", "\n\t// Why.\n\tbundle void b(void) {\n\t\tf();\n\t};\n} /* } */ ;"),
    ],
)
def test_bundles_go_at_the_end_in_the_files_indentation(loaded, end, added):
    start = "enclave {\n\ttrusted { [bundle] public void f(void); };"
    result = loaded(start + end)
    bundle = replace(in_sequence("b", result.interface.ecalls, ()), comment="Why.")
    (change,) = apply_edits([EdlEditor(result).add_bundles([bundle])])
    assert change.text == start + added
    assert loaded(change.text).interface.bundles[0].comment == "Why."


@pytest.mark.parametrize(
    ("ocall", "tie", "unmarkable", "direct"),
    [
        ("void o(void)", None, None, None),
        ("void o(void)", "it waits", None, "it waits"),
        ("void o(void)", "unseen", None, "not seen"),
        ("void o_sleep(void)", None, None, "`sleep`"),
        ("void o_sleep(void)", "", None, None),
        ("int o_get_errno(void)", None, None, None),
        ("void o(void) allow(e)", "", None, "allow()"),
        ("void o_sleep(void) transition_using_threads", None, None, None),
        ("void o(void) transition_using_threads", "it waits", "being switchless", "it waits"),
        ("void o(int eid)", None, "`eid`", None),
        ("void taken(void)", None, "`taken_batch`", None),
        ("void pthread_create_ocall(void)", None, "SDK", "pthread"),
        ("void u_sgxprotectedfs_remove(void)", "unseen", None, None),
    ],
)
def test_the_policy(loaded, ocall, tie, unmarkable, direct):
    result = loaded(f"enclave {{ trusted {{ public void e(void); }}; untrusted {{ {ocall}; }}; }};")
    (function,) = result.interface.ocalls
    ties = {None: None, "unseen": {}}.get(tie, {function.name: tie})
    answers = (
        why_unmarkable(function, Facts(ties=ties), {"taken_batch"}),
        why_direct(function, Facts(ties=ties)),
    )
    for answer, wanted in zip(answers, (unmarkable, direct), strict=True):
        assert wanted in answer if wanted else answer is None
