"""The amalgamator, on small runtimes of its own."""

import pytest

from bundlegen.backends.c.amalgamator import AmalgamationError, amalgamate

MANIFEST = """
[always]
modules = base/main
[red]
needs = green
[green]
needs = blue
modules = enclave/green
[blue]
modules = abi/blue
"""
FILES = {"enclave/green.c": "green\n", "enclave/green.h": "green_h\n", "abi/blue.h": "blue\n"}


def join(main, features=(), in_enclave=True, manifest=MANIFEST, others=None):
    texts = {**FILES, "base/main.c": main, **(others or {})}
    files = {name: f"/* The file {name[:-2]}. More. */\n{text}" for name, text in texts.items()}
    return amalgamate({**files, "manifest.ini": manifest}, "manifest.ini", features, in_enclave)


def lines_of(runtime):
    return [line for line in runtime.text.splitlines() if line and not line.startswith("/*")]


def test_a_feature_brings_all_that_it_needs_and_no_more():
    assert lines_of(join("main")) == ["main"]
    assert lines_of(join("main", ["blue"])) == ["main", "blue"]
    assert lines_of(join("main", ["red"])) == ["main", "blue", "green_h", "green"]


def test_each_module_is_one_part_with_its_first_sentence():
    assert join("main", ["green"]).parts == [
        (module, f"The file {module}.") for module in ("base/main", "abi/blue", "enclave/green")
    ]


def test_a_file_comes_once_and_in_one_piece_after_its_includes():
    main = '#pragma once\nbefore\n#include "enclave/green.h"\n#include "enclave/green.h"\nafter'
    assert lines_of(join(main, ["green"])) == ["green_h", "before", "after", "blue", "green"]


NESTED = """
#if BUNDLEGEN_HAS_BLUE
#  if BUNDLEGEN_IN_ENCLAVE
both
#  else
first
#  endif
also_first
#else
#  if BUNDLEGEN_IN_ENCLAVE
second
#  else
neither
#  endif
not_first
#endif
end
"""


@pytest.mark.parametrize(
    ("features", "in_enclave", "kept"),
    [
        (["blue"], True, "both also_first end blue"),
        (["blue"], False, "first also_first end blue"),
        ([], True, "second not_first end"),
        ([], False, "neither not_first end"),
    ],
)
def test_else_belongs_to_the_innermost_switch(features, in_enclave, kept):
    assert lines_of(join(NESTED, features, in_enclave)) == kept.split()


def test_other_conditions_are_left_to_the_compiler():
    theirs = ["#ifdef X", "#include <x.h>", "#else", '#include "sgx_y.h"', "#endif"]
    main = "\n".join(["#if BUNDLEGEN_HAS_BLUE", *theirs, "#else", "off", "#endif"])
    assert lines_of(join(main, ["blue"])) == [*theirs, "blue"]
    assert lines_of(join(main)) == ["off"]


def test_a_switch_inside_another_condition():
    main = "#ifdef X\n#if BUNDLEGEN_HAS_BLUE\non\n#else\noff\n#endif\n#else\nother\n#endif"
    assert lines_of(join(main)) == ["#ifdef X", "off", "#else", "other", "#endif"]


def test_an_include_that_is_switched_off_is_not_followed():
    assert lines_of(join('#if BUNDLEGEN_HAS_GREEN\n#include "enclave/green.h"\n#endif')) == []


def test_an_include_may_stand_within_an_include_guard():
    main = '#ifndef MAIN\n#define MAIN\n#include "abi/blue.h"\n#endif'
    assert lines_of(join(main, ["blue"])) == ["blue", "#ifndef MAIN", "#define MAIN", "#endif"]


@pytest.mark.parametrize(
    ("main", "complaint"),
    [
        ("#if BUNDLEGEN_HAS_BLUE\n#elif X\n#endif", "main.c:3: `#elif` is not understood"),
        ("#if BUNDLEGEN_HAS_BLUE\n#else\n#else\n#endif", "main.c:4: a second #else"),
        ("#else", "`#else` is not understood"),
        ("#endif", "`#endif` is not understood"),
        ("#line 3", "`#line` is not understood"),
        ("#if BUNDLEGEN_HAS_BLUE", "an #if has no #endif"),
        ("#if BUNDLEGEN_HAS_PINK\n#endif", "BUNDLEGEN_HAS_PINK is no switch"),
        ("#if !BUNDLEGEN_HAS_BLUE\n#endif", "may stand only as"),
        ("#if BUNDLEGEN_HAS_BLUE && X\n#endif", "may stand only as"),
        ("#ifdef BUNDLEGEN_IN_ENCLAVE\n#endif", "may stand only as"),
        ("int x = BUNDLEGEN_HAS_BLUE;", "may stand only as"),
        ('#include "enclave/green.h"', "no part of the features that are on"),
        ('#include "missing.h"', "no part of the features that are on"),
        ("#include HEADER", "no part of the features that are on"),
        ('#if X\n#include "abi/blue.h"\n#endif', "under a condition that is no switch"),
        ('#ifndef X\n#include "abi/blue.h"\n#endif', "under a condition that is no switch"),
        (
            '#ifndef X\n#define X\n#else\n#include "abi/blue.h"\n#endif',
            "under a condition that is no switch",
        ),
    ],
)
def test_what_it_does_not_understand_is_refused(main, complaint):
    with pytest.raises(AmalgamationError, match=complaint):
        join(main, ["blue"])


def test_a_cycle_is_refused():
    with pytest.raises(AmalgamationError, match=r"abi/blue\.h includes base/main\.c: a cycle"):
        join('#include "abi/blue.h"', ["blue"], others={"abi/blue.h": '#include "base/main.c"'})


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        ("[always]\nneeds = pink", "has no feature `pink`"),
        ("[always]\nmodules = base/lost", "`base/lost`, which has no file"),
        ("[always]\nmodules = elsewhere/lost", "`elsewhere/lost`, which has no file"),
        ("[always]\nmodule = base/main", "`module` is not understood"),
    ],
)
def test_a_faulty_manifest_is_refused(manifest, complaint):
    with pytest.raises(AmalgamationError, match=complaint):
        join("main", manifest=manifest)


def test_a_module_must_say_what_it_is():
    files = {"manifest.ini": "[always]\nmodules = base/main", "base/main.c": "int x;"}
    with pytest.raises(AmalgamationError, match="does not start with a comment"):
        amalgamate(files, "manifest.ini", [], True)
