"""A generated file that is compiled as the wrong language says so once."""

import subprocess

import pytest
from harness import BUNDLEGEN, ROOT, require, run_tool


@pytest.mark.parametrize("language", [["-xc++"], ["-std=c89"], ["-std=gnu89"]], ids=str)
def test_one_error_says_what_to_do(tmp_path, cc, language):
    (tmp_path / "e.edl").write_text("enclave { trusted { [memoize] public int f(int x); }; };")
    run_tool(BUNDLEGEN, "e.edl", "--bridges", "builtin", cwd=tmp_path)
    for name in ("e_t.c", "e_u.c"):
        command = [require(cc), "-fsyntax-only", *language, f"-I{ROOT}/runtime/sim/include", name]
        said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
        assert said.count("error: ") == 1
        assert "compile this file as C99 or later" in said
