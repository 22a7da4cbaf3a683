"""Rust on both sides of the generated C."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUNDLEGEN, ROOT, SDK, SGX_MODE, BuildError, build, require, run_tool

HERE = Path(__file__).parent
EDL = HERE / "forms.edl"
HOST = """
#include "host.h"
void call_everything(sgx_enclave_id_t eid);
int main(void) { call_everything(create_enclave(ENCLAVE_PATH)); }
"""


@pytest.fixture(scope="module")
def bindings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bindings")
    run_tool(BUNDLEGEN, EDL, "--rust", "--rust-types", "crate::sys", cwd=folder)
    return folder


def rustc(source, included, *flags, tool="rustc"):
    command = [require(tool), "--crate-type=staticlib", "-Cpanic=abort", "-Dwarnings", *flags]
    environment = {**os.environ, "BINDINGS": str(included)}
    run_tool(*command, source, cwd=included.parent, env=environment)


@pytest.fixture(scope="module")
def archives(bindings):
    flags = ["-O", "-Clto", "-Cdebug-assertions"]  # these also check the alignment of slices
    rustc(HERE / "enclave.rs", bindings / "forms_t.rs", "--edition=2021", *flags)
    rustc(HERE / "host.rs", bindings / "forms_u.rs", "--edition=2024", "-Cdebug-assertions")
    return {"enclave_ldflags": [bindings / "libenclave.a"], "ldflags": [bindings / "libhost.a"]}


def test_every_form_of_parameter_crosses(tmp_path, bindings, archives, backend):
    text = (bindings / "forms_t.rs").read_text()
    assert "Left out: `in_c`" in text
    # C must agree with the layouts that Rust asserts.
    sizes = re.findall(r"assert!\(size_of::<(\w+)>\(\) == (\d+)", text)
    offsets = re.findall(r"offset_of!\((\w+), (?:r#)?(\w+)\) == (\d+)", text)
    assert ("padded", "24") in sizes
    assert ("padded", "rest", "18") in offsets
    lines = ['#include "forms_t.h"', "long double in_c(long double x, wide *w) { return x; }"]
    lines += ['_Static_assert(sizeof({}) == {}, "");'.format(*each) for each in sizes]
    lines += ['_Static_assert(offsetof({}, {}) == {}, "");'.format(*each) for each in offsets]
    enclave = "\n".join(lines)
    program = build(tmp_path, edl=EDL, enclave=enclave, host=HOST, backend=backend, **archives)
    for mode in ("direct", "switchless"):
        assert program.run(env={"BUNDLEGEN_MODE": mode}).stdout == "right\n"


@pytest.mark.parametrize(("name", "included"), [("enclave", "forms_t"), ("host", "forms_u")])
def test_the_bindings_pass_clippy(bindings, name, included):
    flags = ["--edition=2021", "--emit=metadata"]
    rustc(HERE / f"{name}.rs", bindings / f"{included}.rs", *flags, tool="clippy-driver")


@pytest.mark.parametrize(
    ("side", "inside", "outside", "complaint"),
    [
        ("t", "cached => crate::f", "fn f(key: u32) -> i32 { key as i32 }", "mismatched types"),
        ("t", "cached => crate::f", "fn f(_: i32) {}", "mismatched types"),
        ("t", "dot => crate::f", "fn f(_: &[i32], _: &mut [i32]) -> i64 { 0 }", "mismatched"),
        ("t", "dot => crate::f", "fn f(_: &[i32], _: &'static [i32]) -> i64 { 0 }", "mismatched"),
        ("u", "length => crate::f", "fn f(_: &core::ffi::CStr) -> i32 { 0 }", "mismatched types"),
        ("u", "dot => crate::f", "fn f() {}", "the EDL has no ocall `dot`"),
        ("u", "", "pub fn f() { _ = forms::follow(0, &0, 0 as _); }", "requires unsafe"),
    ],
)
def test_what_differs_from_the_edl_does_not_compile(
    tmp_path, bindings, side, inside, outside, complaint
):
    shutil.copy(HERE / "sys.rs", tmp_path)
    text = f'mod sys; mod forms {{ include!(env!("BINDINGS")); define!({inside}); }} {outside}'
    (tmp_path / "wrong.rs").write_text(text)
    with pytest.raises(BuildError, match=complaint):
        rustc(
            tmp_path / "wrong.rs",
            bindings / f"forms_{side}.rs",
            "--edition=2021",
            "--emit=metadata",
        )


def test_a_headers_type_needs_a_module(tmp_path):
    for flags, complaint in [([], "error[E506]"), (["--rust-types", "a; b"], "path of a module")]:
        command = [BUNDLEGEN, EDL, "--rust", *flags]
        assert (
            complaint
            in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
        )
    assert not list(tmp_path.iterdir())


def test_the_example_runs_passes_its_lints_and_follows_its_edl(tmp_path):
    folder = tmp_path / "examples/rust"
    shutil.copytree(
        ROOT / "examples/rust", folder, ignore=shutil.ignore_patterns("build", "target")
    )
    shutil.copytree(ROOT / "integration", tmp_path / "integration")
    for name in ("runtime", "templates"):
        (tmp_path / name).symlink_to(ROOT / name)
    path = f"{Path(require('cargo')).parent}:{os.environ['PATH']}"

    def make(*words):
        settings = [f"BUNDLEGEN={BUNDLEGEN}", f"SGX_SDK={SDK or ''}", f"SGX_MODE={SGX_MODE}"]
        return run_tool(
            "make", "-s", *settings, *words, cwd=folder, env={**os.environ, "PATH": path}
        )

    assert make("run") == "Today: 4 scores, 100 in all\nAbove average: [false, true]\n"
    make("lint")
    crate = {"cwd": tmp_path / "integration/rust", "env": {**os.environ, "PATH": path}}
    run_tool("cargo", "clippy", f"--target-dir={folder}/build/cargo", "--", "-Dwarnings", **crate)
    run_tool(require("rustfmt"), "--check", "--edition=2021", *HERE.glob("*.rs"))
    edl = folder / "scores.edl"
    edl.write_text(edl.read_text().replace("uint32_t score)", "uint64_t score)"))
    with pytest.raises(BuildError, match="mismatched types"):
        make("run")


@pytest.mark.parametrize(
    ("header", "declarations"),
    [
        ("typedef int bool;", "trusted { public void f([out] bool *p); };"),
        ("#define BIG 0x100000000", "enum e { A = BIG }; trusted { public void f(enum e x); };"),
        ("#pragma pack(1)", "struct s { char c; int n; }; trusted { public void f(s x); };"),
    ],
)
def test_c_refuses_a_size_that_rust_does_not_expect(tmp_path, backend, header, declarations):
    with pytest.raises(BuildError, match=r"Rust takes .* bytes"):
        build(
            tmp_path,
            edl=f'enclave {{ include "h.h" {declarations} }};',
            enclave="",
            host="",
            files={"h.h": f"{header}\n"},
            flags=["--rust", "--rust-types", "crate::sys"],
            backend=backend,
        )


def compile_alone(tmp_path, declarations, sys=""):
    (tmp_path / "e.edl").write_text(f"enclave {{ {declarations} }};")
    run_tool(BUNDLEGEN, "e.edl", "--rust", "--rust-types=crate::sys", "--header-only", cwd=tmp_path)
    (tmp_path / "a.rs").write_text(f'mod sys {{ {sys} }} mod e {{ include!(env!("BINDINGS")); }}')
    for name in ("e_t.rs", "e_u.rs"):
        rustc(tmp_path / "a.rs", tmp_path / name, "--edition=2021", "--emit=metadata")


def test_an_enumerator_from_a_header_is_never_cut_short(tmp_path):
    with pytest.raises(BuildError, match="A is no i32"):
        compile_alone(tmp_path, 'include "h.h" enum e { A = H };', "pub const H: u32 = 1 << 31;")


def test_names_that_the_bindings_use_can_be_the_users_too(tmp_path):
    names = ["support", "types", "size_of", "usize", "Result", "signatures", "ffi", "calls"]
    parameters = "[in, size=Status] u8 *size_of_val, int Status, struct core Bool"
    functions = "".join(f"[bundle] public int {name}({parameters});" for name in names)
    types = "struct u8 { int types; }; struct core { uint8_t a; }; enum Status { OK };"
    compile_alone(tmp_path, f"{types} trusted {{ {functions} }};")
