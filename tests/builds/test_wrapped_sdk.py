"""bundlegen in the place of Intel's generator."""

import os
import subprocess
import sys

import pytest
from harness import BUNDLEGEN, ROOT, run_tool

EDL = "enclave { trusted { [bundle] public int f(int x); public int g(int x); }; };"
GENERATOR = "bin/x64/sgx_edger8r"


@pytest.fixture
def sdk(tmp_path):
    sdk = tmp_path / "Intel's sdk"
    for name in ("bin/x64/sgx_sign", "include/sgx_edger8r.h", "bin/sgx-gdb"):
        (sdk / name).parent.mkdir(parents=True, exist_ok=True)
        (sdk / name).write_text(name)
    (sdk / "environment").write_text("export SGX_SDK=elsewhere OTHER=kept\n")
    # The padding hides the checkout's path, whose name could pass for a sign of bundlegen.
    stand_in = ROOT / "tests/compiler/stand_in_edger8r.py"
    (sdk / GENERATOR).write_text(f'#!/bin/sh\n{"#" * 2048}\n"{sys.executable}" "{stand_in}" "$@"\n')
    (sdk / GENERATOR).chmod(0o755)
    (tmp_path / "e.edl").write_text(EDL)
    return sdk


@pytest.fixture
def run(tmp_path):
    def run(*command, sdk=""):
        environment = {**os.environ, "SGX_SDK": str(sdk)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_a_wrapped_sdk_reads_marks_and_keeps_intels_bridges(tmp_path, sdk, run):
    wrapped = tmp_path / "new/wrapped"
    for source in (sdk, wrapped):
        assert run(BUNDLEGEN, "wrap-sdk", "new/wrapped", sdk=source).returncode == 0
    assert (wrapped / "bin/x64/sgx_sign").read_text() == "bin/x64/sgx_sign"
    assert (wrapped / "include/sgx_edger8r.h").exists()
    script = '. "$0/environment"; echo "$SGX_SDK $OTHER"'
    assert run_tool("sh", "-c", script, wrapped) == f"{wrapped} kept\n"
    for command, variable in [
        ([wrapped / GENERATOR], ""),
        ([BUNDLEGEN], wrapped),
        ([BUNDLEGEN, "--edger8r", wrapped / GENERATOR], ""),
    ]:
        done = run(*command, "--trusted", "e.edl", sdk=variable)
        assert (done.returncode, done.stderr) == (0, "")
        assert "Ordinary bridges: Intel's" in (tmp_path / "e_t.c").read_text()
        (tmp_path / "e_t.c").unlink()


CHANGES = {
    "file": lambda folder: (folder / "bin/mine").write_text("kept"),
    "link": lambda folder: (folder / "mine").symlink_to("elsewhere"),
    "settings": lambda folder: (folder / "environment").write_text("export MINE=1"),
    "generator": lambda folder: (folder / GENERATOR).write_text("mine"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_wrapping_destroys_nothing(tmp_path, sdk, run, change):
    assert run(BUNDLEGEN, "wrap-sdk", "wrapped", sdk=sdk).returncode == 0
    CHANGES[change](tmp_path / "wrapped")
    (tmp_path / "loop").symlink_to("loop")
    before = sorted(tmp_path.rglob("*"))
    for target in ("wrapped", "loop", ".", "e.edl", sdk, sdk / "inside"):
        assert "choose a new folder" in run(BUNDLEGEN, "wrap-sdk", target, sdk=sdk).stderr
    assert "is not Intel's generator" in run(BUNDLEGEN, "wrap-sdk", "x", sdk=tmp_path).stderr
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("is_link", [True, False])
def test_replacing_intels_generator_is_never_silent(sdk, run, is_link):
    place = sdk / GENERATOR
    if is_link:
        place.unlink()
        place.symlink_to(BUNDLEGEN)
    else:
        place.write_text(f'#!/bin/sh\nexec "{BUNDLEGEN}" "$@"\n')
    for done in [
        run(place, "e.edl", "-Werror", sdk=sdk),
        run(place, "e.edl", "--search-path", sdk / "include"),
        *([run(place, "e.edl")] if is_link else []),
    ]:
        assert done.returncode == 0
        assert "warning[W004]" in done.stderr
    assert run(place, "e.edl", "--bridges", "builtin", sdk=sdk).stderr == ""
    assert "not Intel's generator" in run(BUNDLEGEN, "e.edl", "--edger8r", place, sdk=sdk).stderr
