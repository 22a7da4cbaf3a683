"""The bundle writer."""

from dataclasses import replace

import pytest

from bundlegen.cli import main
from bundlegen.edl.bundles import BundleWriter, in_sequence
from bundlegen.edl.names import bundle_name, unique
from bundlegen.edl.printer import print_bundle, print_interface
from bundlegen.model import body


def assert_checks(interface, bundle, loaded):
    text = print_interface(replace(interface, bundles=(bundle,)))
    (again,) = loaded(text).interface.bundles
    assert main(["check", "a.edl"]) == 0
    inherited = ("side", "direct", "allow", "propagate_errno", "callees")
    assert all(getattr(again, name) == getattr(bundle, name) for name in inherited)


def test_statements_share_their_leading_conditions(loaded):
    interface = loaded("enclave { trusted { [bundle] public int f(int x); }; };").interface
    (f,) = interface.ecalls
    writer = BundleWriter("b", {"f"})
    x, y = (body.Text(writer.add_parameter("x", f.parameters[0])) for _ in range(2))
    r = body.Text(writer.add_local("f", f.result, body.Call("f", (x,))))
    for number, conditions in enumerate([[x], [x, y], [x, y], [x], [y], []]):
        writer.add_statement(body.Call("f", (body.Text(str(number)),)), conditions)
    bundle = writer.finish(f.side, [f, f], (f.result, r))
    assert print_bundle(bundle).split("\n") == [
        "bundle int b(int x, int x_2) {",
        "    int f_2 = f(x);",
        "    if (x) {",
        "        f(0);",
        "        if (x_2) {",
        "            f(1);",
        "            f(2);",
        "        }",
        "        f(3);",
        "    }",
        "    if (x_2) {",
        "        f(4);",
        "    }",
        "    f(5);",
        "    return f_2;",
        "};",
    ]
    assert_checks(interface, bundle, loaded)


@pytest.mark.parametrize(
    "wanted",
    ["eid", "retval", "class", "public", "return", "errno", "bundlegen_x", "1", "", "é", "s_len"],
)
def test_any_wanted_name_becomes_a_legal_one(loaded, wanted):
    text = "enclave { trusted { [bundle] public void f([in, string] char *s); }; };"
    interface = loaded(text).interface
    (f,) = interface.ecalls
    writer = BundleWriter("b", {"f"})
    for name in ("s", wanted):
        given = writer.add_parameter(name, f.parameters[0])
        writer.add_statement(body.Call("f", (body.Buffer(given),)))
    assert given != wanted
    assert_checks(interface, writer.finish(f.side, [f]), loaded)


def test_a_sequence_keeps_every_result_and_length(loaded):
    interface = loaded("""enclave { trusted { public void e(void); }; untrusted {
        [bundle] int get([out, size=n, length=return] void *to, size_t n) allow(e) propagate_errno;
    }; };""").interface
    bundle = in_sequence("b", interface.ocalls * 2, {"get_n"})
    assert print_bundle(bundle).split("\n") == [
        "bundle int b(",
        "        [out, size=get_n_2, length=get_result] void *get_to,",
        "        size_t get_n_2,",
        "        [out] int *get_result,",
        "        [out, size=get_n_3, length=return] void *get_to_2,",
        "        size_t get_n_3) {",
        "    *get_result = get(get_to, get_n_2);",
        "    return get(get_to_2, get_n_3);",
        "};",
    ]
    assert_checks(interface, bundle, loaded)


def test_names():
    taken = {"a"}
    assert [unique("a", taken), unique("a", taken), unique("b", taken)] == ["a_2", "a_3", "b"]
    assert bundle_name("f_batch", {"f"}) == "f_batch_2"
    assert bundle_name("f", {"f_map"}) == "f_2"
