"""Any text gives diagnostics or C that compiles, and never a traceback."""

import re
import resource
import subprocess

import pytest
from any_text import compile_text
from harness import BUNDLEGEN, ROOT, run_tool
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

SEEDED = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
NAMES = ["hostile/hostile", "runtime/caches", "runtime/exitless", "soak/soak"]
SAMPLES = [
    re.findall(
        r'"[^"]*"|\w+|->|[-+<>=!&|]{2}|\S',
        re.sub(r"//.*", "", (ROOT / f"tests/{name}.edl").read_text()),
    )
    for name in NAMES
]
WORDS = sorted({word for sample in SAMPLES for word in sample} | {"0x", "1e9", "'", "sizeof", "-1"})
INCLUDES = [f"-I{ROOT}/runtime/sim/include", f"-I{ROOT}/runtime/sim/include/tlibc"]


@settings(SEEDED, max_examples=200)
@given(
    st.text(st.characters(exclude_characters="#")) | st.lists(st.sampled_from(WORDS)).map(" ".join)
)
def test_noise_gives_errors(text):
    assert compile_text("enclave { " + text) is None


@settings(SEEDED, max_examples=250)
@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=False))
def test_a_damaged_file_gives_errors_or_c_that_compiles(tmp_path_factory, sample, draw):
    words = list(sample)
    at = draw.randrange(len(words))
    alike = [word for word in sample if word[0].isalnum() == words[at][0].isalnum()]
    words[at : at + draw.choice([0, 1, 1, 1, 2])] = draw.choice([[], [draw.choice(alike)]])
    files = compile_text(" ".join(words))
    if files and words != sample:
        folder = tmp_path_factory.mktemp("any")
        for name, content in files.items():
            (folder / name).write_bytes(content)
        done = subprocess.run(
            ["gcc", "-fsyntax-only", *INCLUDES, "any_t.c"],
            cwd=folder,
            capture_output=True,
            text=True,
        )
        # Only the C compiler knows what a header defines.
        unknown = re.search(
            r"error: (unknown type name|.* undeclared|.*incomplete type)", done.stderr
        )
        assert done.returncode == 0 or unknown, " ".join(words[max(at - 9, 0) : at + 9])


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.mark.parametrize(
    "text",
    [
        "enclave { enum e { A = " + "(" * 500_000,
        "enclave { bundle void f(void) " + "{" * 500_000,
        "x" * 17_000_000,
        "#define A0 x x x x x x x x\n"
        + "".join(f"#define A{n + 1} {f'A{n} ' * 8}\n" for n in range(12))
        + "enclave { A12 };",
    ],
    ids=["brackets", "blocks", "size", "macros"],
)
def test_input_past_the_limits_is_refused_under_a_cap(tmp_path, text):
    (tmp_path / "e.edl").write_text(text)
    done = subprocess.run(
        [BUNDLEGEN, "check", tmp_path / "e.edl"], preexec_fn=cap, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert re.match(r"error\[E00[23]\]", done.stderr)


def test_ten_thousand_functions_fit_in_a_gigabyte(tmp_path):
    ecalls = "".join(
        f"[bundle] public int e{i}([in, size=n] void *p, size_t n);" for i in range(5000)
    )
    ocalls = "".join(f"int o{i}(int x) allow(e{i});" for i in range(5000))
    (tmp_path / "e.edl").write_text(
        f"enclave {{ trusted {{ {ecalls} }}; untrusted {{ {ocalls} }}; }};"
    )
    run_tool(BUNDLEGEN, "e.edl", "--bridges", "builtin", cwd=tmp_path, preexec_fn=cap)
    assert "e4999_batch" in (tmp_path / "e_u.h").read_text()
