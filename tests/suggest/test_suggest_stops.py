"""How the compiler's flags bear on fetching ahead in the loops of hazards/stops."""

import json
import shutil

import pytest
from harness import build
from harness.platforms import Simulator
from hazard_programs import HAZARDS
from suggesting import snapshot, suggest

SOURCES = ("main.c", "enclave.c", "gains.c", "places.c", "rules.c")
WARNINGS = (
    "address",
    "type-limits",
    "declaration-after-statement",
    "unused-variable",
    "shadow",
    "misleading-indentation",
)


def copied(folder):
    shutil.copytree(HAZARDS / "stops", folder)
    for name in ("main.c", "hazard.h"):
        shutil.copy(HAZARDS / name, folder)
    return folder


def fix(folder):
    flag = "-Werror=declaration-after-statement"
    suggest(folder, *SOURCES, "--search-path", Simulator.include, "--fix", "--", flag)


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    folder = copied(tmp_path_factory.mktemp("stops") / "sources")
    fix(folder)
    return folder


def test_helpers_and_macros_are_written_as_in_the_source(fixed):
    text = (fixed / "gains.c").read_text()
    assert "struct rule *later_rule = rule_of(keys[later_i]);" in text
    assert "struct rule *later_rule = container_of(keys[later_i], struct rule, key);" in text
    assert "char *" not in text


def test_declarations_stay_first_and_the_output_is_equal(fixed, tmp_path):
    outputs = []
    for name, folder in (("before", copied(tmp_path / "sources")), ("after", fixed)):
        pragmas = "".join(f'#pragma GCC diagnostic error "-W{each}"\n' for each in WARNINGS)
        strict = [folder / f"strict_{each}" for each in ("gains.c", "places.c")]
        for path in strict:
            included = path.name.removeprefix("strict_")
            path.write_text(f'#include "hazard.h"\n{pragmas}#include "{included}"\n')
        program = build(
            tmp_path / name,
            edl=folder / "test.edl",
            enclave=folder / "enclave.c",
            host=[folder / "main.c", *strict, folder / "rules.c"],
            cflags=["-O2"],
            ldflags=["-rdynamic", "-ldl"],
        )
        functions = ("collects_into_a_list", "logs_if_verbose", "appends_to_an_array")
        functions += ("a_declaration_holds_a_stop", "is_entered_again_by_longjmp")
        runs = (program.run(program.enclaves["test"], f, n) for f in functions for n in (1, 3))
        outputs.append([run.stdout for run in runs])
    assert outputs[0] == outputs[1]


def test_a_second_fix_changes_nothing(fixed):
    before = snapshot(fixed)
    fix(fixed)
    assert snapshot(fixed) == before


@pytest.mark.parametrize("loose", ["gains.c", "rules.c"])
def test_links_may_be_keys_if_the_loop_or_its_helper_may_pun_types(loose, tmp_path):
    folder = copied(tmp_path / "sources")
    entries = [
        {
            "directory": str(folder),
            "file": name,
            "arguments": ["cc", *["-fno-strict-aliasing"] * (name == loose), "-c", name],
        }
        for name in SOURCES
    ]
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    done = suggest(folder, "-p", ".", "--search-path", Simulator.include, "--format", "json")
    fixable = {each["function"] for each in json.loads(done.stdout)["hints"] if each["fixable"]}
    assert "asserts_behind_a_flag" in fixable
    assert "collects_into_a_list" not in fixable
