"""The text of a bundle's body. tests/runtime/test_bundle_bodies.py runs such text."""

import re
import subprocess

import pytest
from harness import BUNDLEGEN, CLANG, GCC, require, run_tool

from bundlegen.resources import RUNTIME

EDL = """enclave {{
    include "types.h"
    struct flow {{ int packets; int bytes; }};
    trusted {{
        [bundle] public int next(int value);
        [bundle] public void keep([user_check] void *pointer);
    }};
    bundle int run([in, out] struct flow *flow, [in, count=8] int *data, int i, [in] box_t *box) {{
        next(0);
        {}
        return 0;
    }};
}};"""
LINE_OF_BODY = 10


def generate(tmp_path, statements):
    (tmp_path / "types.h").write_text("typedef struct { int *pointer, array[2]; } box_t;")
    (tmp_path / "test.edl").write_text(EDL.format(statements))
    run_tool(BUNDLEGEN, "generate", "--bridges", "builtin", "test.edl", cwd=tmp_path)
    text = (tmp_path / "test_t.c").read_text()
    return re.search(r"(?ms)^BUNDLEGEN_BEGIN_BODY$(.*?)^BUNDLEGEN_END_BODY$", text)[1]


@pytest.mark.parametrize(
    ("statements", "checks", "masks"),
    [
        ("flow->packets++; if (i) flow->bytes += next(flow->packets);", 1, 0),
        ("if (i) flow->packets++; else flow->bytes++;", 2, 0),
        ("data[i] = data[i] + next(data[i]);", 1, 1),
        ("data[i] = 1; i++; data[i] = 2;", 2, 2),
        ("for (i = 0; i < 8; i++) data[i] += data[i];", 1, 1),
        ("int own[3] = {1, 2, 3}; i = own[2] / 2 << 3;", 0, 0),
        ("i = box->array[i];", 2, 1),
        ("i = 1 / i + (1 << i);", 2, 0),
    ],
)
def test_each_check_is_visible_and_made_once(tmp_path, statements, checks, masks):
    text = generate(tmp_path, statements)
    assert len(re.findall(r"if \(.*\)\n +return BUNDLEGEN_ERROR_CHECK_FAILED;", text)) == checks
    assert len(re.findall(r"CHECK_FAILED;\n[^;]*bundlegen_port_mask_index\(", text)) == masks


@pytest.mark.parametrize(
    "statements",
    [
        "i = " + " + ".join(["data[i]"] * 120) + ";",
        "i = " + " && ".join(["next(i)"] * 120) + ";",
        "i = " + "next(i) ? 1 : " * 120 + "0;",
        "i = " + "next(" * 55 + "i" + ")" * 55 + ";",
        "if (next(1)) i++; else " * 120 + "i--;",
        "while (data[i]) { " * 55 + "i++;" + "}" * 55,
    ],
    ids=["sum", "and", "choice", "calls", "else if", "loops"],
)
def test_long_and_deep_bodies_stay_within_120_columns(tmp_path, statements):
    assert max(map(len, generate(tmp_path, statements).split("\n"))) <= 120


@pytest.mark.parametrize("cc", [GCC, CLANG])
@pytest.mark.parametrize(
    ("statements", "complaint"),
    [
        ("data[i] = next(next(i)) + missing;", "missing"),
        ("i = next(i) + box->pointer[i];", "a bundle cannot follow this pointer"),
        ("keep(box->array);", "the address of this array must not escape"),
        ("do { next(i); } while (i < missing);", "missing"),
    ],
)
def test_the_c_compiler_reports_at_the_line_of_the_edl(tmp_path, cc, statements, complaint):
    require(cc)
    generate(tmp_path, statements)
    command = [cc, "-fsyntax-only", f"-I{RUNTIME}/sim/include", "test_t.c"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert re.search(f"error: .*{complaint}", done.stderr)
    assert set(re.findall(r"(?m)^test\.edl:(\d+):", done.stderr)) == {str(LINE_OF_BODY)}
