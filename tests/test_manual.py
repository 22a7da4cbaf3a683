"""The manual's examples work, and its links lead somewhere."""

import os
import re
import shutil

import pytest
from harness import BUNDLEGEN, CLANG, ROOT, require, run_tool

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def squeezed(text):
    return re.sub(r"\s+", "", text)


@pytest.mark.parametrize("name", ["README.md", "docs/language.md"])
def test_whole_interfaces_generate(tmp_path, name):
    texts = [text for text in blocks(ROOT / name, "c") if text.startswith("enclave")]
    texts += [re.sub(r"(?m)^-.*\n|^[+ ]", "", text) for text in blocks(ROOT / name, "diff")]
    assert texts
    for text in texts:
        (tmp_path / "e.edl").write_text(text)
        run_tool(BUNDLEGEN, "e.edl", cwd=tmp_path)


def assert_excerpts(excerpts, *sources):
    text = squeezed("".join(source.read_text() for source in sources))
    for excerpt in excerpts:
        assert all(squeezed(line) in text for line in excerpt.splitlines())


def test_excerpts_are_from_examples_that_run():
    assert_excerpts(blocks(ROOT / "docs/c-api.md", "c")[:2], ROOT / "examples/paper/app.c")


def test_the_tutorial(tmp_path):
    require(CLANG)
    folder = tmp_path / "examples/flow_table"
    shutil.copytree(ROOT / "examples/flow_table", folder, ignore=shutil.ignore_patterns("build"))
    for name in ("integration", "runtime"):
        (tmp_path / name).symlink_to(ROOT / name)
    path = f"{BUNDLEGEN.parent}:{os.environ['PATH']}"
    script = "".join(blocks(ROOT / "docs/tutorial.md", "sh"))
    environment = {**os.environ, "PATH": path, "SGX_SDK": "", "MAKEFLAGS": "-j2"}
    environment["CFLAGS"] = "-O0 -g"  # quicker to build
    output = run_tool("sh", "-ec", f"exec 2>&1\n{script}", cwd=folder, env=environment)
    assert re.findall(r"recorded ([\d,]+) calls", output) == ["48,574", "6,962"]
    assert len(set(re.findall(r"answers (\w+)", output))) == 1
    excerpts = blocks(ROOT / "docs/tutorial.md", "c")
    assert_excerpts(excerpts, folder / "table.edl", folder / "switch.c")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def code_spans(page):
    """The names and paths that the page sets as code, in its text and in its diagrams."""
    text = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    return [*re.findall(r"`([^`]+)`", text), *blocks(page, "text"), *blocks(page, "c")]


@pytest.fixture(scope="module")
def product_words():
    patterns = ["runtime/**/*.[ch]", "tests/golden/*/*.golden", "integration/**/*.cmake"]
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    text = "".join(path.read_text() for path in paths)
    return set(re.findall(r"\w+", re.sub(r"(?s)/\*.*?\*/", "", text)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_functions_and_types_that_it_names_exist(page, product_words):
    named = set(re.findall(r"\bbundlegen_\w+\b(?![.<])", " ".join(code_spans(page))))
    assert named - product_words - {"bundlegen_x"} == set()  # an example of a reserved name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_source_paths_that_it_names_exist(page):
    """A path starts at the repository, the runtime or the package. A module has no suffix."""
    bases = [ROOT, ROOT / "runtime", ROOT / "bundlegen"]
    folders = {path.name for base in bases for path in base.iterdir() if path.is_dir()}
    for span in code_spans(page):
        first, slash, _ = span.partition("/")
        if slash and first in folders - {"build"} and re.fullmatch(r"[\w./*-]+", span):
            patterns = [span.rstrip("/"), f"{span}.[ch]"]
            assert any(any(base.glob(p)) for base in bases for p in patterns), span
