"""Batches, bundles and graphs."""

from pathlib import Path

import pytest
from harness import MODES, BuildError, build, build_cases, cases_in, run_case, run_tool

HERE = Path(__file__).parent
EDL = "enclave { trusted { [bundle] public int f(int a, [in, out] long *b); }; };"
ENCLAVE = '#include "test_t.h"\nint f(int a, long *b) { return a + (int)++*b; }'


@pytest.fixture(scope="module")
def program(tmp_path_factory, variant):
    return build_cases(tmp_path_factory, HERE, "merging", **variant)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", cases_in(HERE, "merging"))
def test_case(program, case, mode):
    run_case(program, case, mode)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    (folder / "host.cpp").write_text("""
        #include "test_u.h"
        #include "host.h"
        enum colour { RED, BLUE };
        int main() {
            sgx_status_t status = SGX_ERROR_UNEXPECTED;
            long xs[] = {1, 2, 3}, total = 0;
            const colour last = BLUE;
            BUNDLEGEN_GRAPH(g, create_enclave(ENCLAVE_PATH), &status) {
                BUNDLEGEN_IF(g, BUNDLEGEN_OP(g, &last, ==, BUNDLEGEN_VALUE(g, BLUE)))
                    BUNDLEGEN_SET(g, &total, BUNDLEGEN_REDUCE(g, sum, BUNDLEGEN_VALUE(g, 0),
                        x, xs, BUNDLEGEN_VALUE(g, 3), f_node(g, sum, x)));
            }
            CHECK_OK(status);
            printf("%ld\\n", total);
        }
    """)
    return build(folder, edl=EDL, enclave=ENCLAVE, host=folder / "host.cpp")


def test_graphs_in_cpp(small):
    assert small.run().stdout == "9\n"


@pytest.mark.parametrize(
    ("statement", "compiles"),
    [
        ("f_node(g, &i, &l)", True),
        ("f_node(g, &l, &l)", False),
        ("f_node(g, &i, &i)", False),
        ("f_node(g, 1, &l)", False),
        ("f_map(g, &n, BUNDLEGEN_DISCARD, BUNDLEGEN_SAME(&i), BUNDLEGEN_EACH(&l))", True),
        ("f_map(g, &n, BUNDLEGEN_EACH(&l), BUNDLEGEN_SAME(&i), BUNDLEGEN_EACH(&l))", False),
        ("BUNDLEGEN_SET(g, &i, &l)", True),
        ("BUNDLEGEN_SET(g, &l, &d)", False),
        ("BUNDLEGEN_OP(g, " * 30 + "&i" + ", +, &i)" * 30, True),
        ("BUNDLEGEN_OP(g, &d, <, &i)", False),
        ("BUNDLEGEN_SET(g, BUNDLEGEN_VALUE(g, 1), &i)", False),
    ],
)
def test_a_wrong_operand_is_a_compile_error(small, cc, statement, compiles):
    text = f"""#include "test_u.h"
        void build(bundlegen_graph *g) {{ int i; long l; double d; size_t n; {statement}; }}"""
    include = HERE.parents[1] / "runtime/sim/include"
    command = [cc, "-w", "-fsyntax-only", f"-I{small.directory}", f"-I{include}", "-xc", "-"]
    if compiles:
        run_tool(*command, input=text)
    else:
        with pytest.raises(BuildError):
            run_tool(*command, input=text)


def test_no_graphs_keeps_the_interpreter_out(tmp_path, small):
    host = '#include "test_u.h"\nint main(void) { return 0; }'
    lean = build(tmp_path, edl=EDL, enclave=ENCLAVE, host=host, flags=["--no-graphs"])
    assert "bundlegen_graph_interpreter_run" in (small.directory / "test_t.c").read_text()
    assert "bundlegen_graph_interpreter_run" not in (lean.directory / "test_t.c").read_text()
    assert "f_node" not in (lean.directory / "test_u.h").read_text()
