"""The program in store/ is built and run before and after --fix."""

import re
import shutil

import pytest
from harness import build
from suggesting import STORE, snapshot, suggest

FIXED = [
    f"run_{function}" if path.name == "enclave.c" else function
    for path in sorted(STORE.glob("*.c*"))
    for function in re.findall(r"// expect: .*, fixed\nvoid (\w+)", path.read_text())
]


def built(folder, target):
    target.mkdir()
    return build(
        target,
        edl=folder / "store.edl",
        enclave=folder / "enclave.c",
        host=[path for path in sorted(folder.glob("*.c*")) if path.name != "enclave.c"],
        cflags=["-Werror"],
        ldflags=["-rdynamic", "-ldl"],
    )


def run(program, *arguments):
    """The output, and the crossings."""
    environment = {"STORE": str(program.enclaves["store"])}
    *output, last = program.run(*map(str, arguments), env=environment).stdout.splitlines()
    return output, last


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    folder = shutil.copytree(STORE, tmp_path_factory.mktemp("fixed") / "store")
    assert f"applied {len(FIXED)}," in suggest(folder, "--fix").stderr
    return folder


@pytest.fixture(scope="module")
def programs(fixed):
    # The runtime counts only marked calls, so the old program gets marks and nothing else.
    old = shutil.copytree(STORE, fixed.with_name("old"))
    edl = old / "store.edl"
    mark = r"(?m)^( {8})(?!.*(report|dump))"
    edl.write_text(re.sub(mark, r"\1[bundle(direct)] ", edl.read_text()))
    return built(old, fixed.with_name("before")), built(fixed, fixed.with_name("after"))


@pytest.mark.parametrize("case", FIXED)
def test_equal_output_and_fewer_crossings(programs, case):
    saved = []
    for n in (1, 3, 5):
        (before, many), (after, few) = (run(program, case, n) for program in programs)
        assert after == before
        saved.append(int(many) - int(few))
    assert min(saved) >= 0
    assert max(saved) > 0


@pytest.mark.parametrize("case", FIXED)
def test_a_lost_enclave_is_handled_as_before(programs, case):
    before, after = (run(program, case, 3, "lost") for program in programs)
    assert after == before
    assert after[1].startswith("fatal")


def test_a_second_run_changes_nothing(fixed):
    before = snapshot(fixed)
    assert "applied 0," in suggest(fixed, "--fix").stderr
    assert snapshot(fixed) == before


def test_comments_and_error_handling_stay(fixed):
    for path in STORE.iterdir():
        old, new = path.read_text(), (fixed / path.name).read_text()
        for kept in re.findall(r'//.*|/\*.*?\*/|"failed.*?"', old):
            assert kept in new


def test_callers_of_wrappers_still_do_not_see_the_enclave(fixed):
    assert not re.search(r"\bstore\b|_u\.h|sgx_|BUNDLEGEN", (fixed / "clients.c").read_text())
