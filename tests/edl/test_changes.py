"""Applying edits to files as people save them."""

import os
import subprocess
from pathlib import Path

import pytest

from bundlegen.diagnostics import Edit, Problem, Span
from bundlegen.diagnostics.source import read_source
from bundlegen.edit.changes import apply_edits, write_changes


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edit(line, column, width, text, file="a.c"):
    return Edit(Span(str(file), line, column, line, column + width), text)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be", "utf-32"]
)
def test_the_form_of_a_file_is_kept(encoding, line_end):
    def saved(text):
        return text.replace("\n", line_end).encode(encoding)

    Path("a.c").write_bytes(saved("ab é c\nd"))
    changes = apply_edits([edit(2, 2, 0, "\né"), edit(1, 6, 1, "x"), edit(1, 1, 1, "")])
    assert [change.content for change in changes] == [saved("b é x\nd\né")]
    write_changes(changes)
    assert read_source("a.c") == changes[0].text == "b é x\nd\né"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\xff\xfeb\n", b"a\xff\xfeX\n"),
        (b"\xff\xfea\0\0\xd8c\0b\0\n", b"\xff\xfea\0\0\xd8c\0X\0\n"),
    ],
)
def test_bytes_that_are_no_text_are_kept(before, after):
    Path("a.c").write_bytes(before)
    assert apply_edits([edit(1, 4, 1, "X")])[0].content == after


def test_insertions_keep_their_order_under_any_spelling_of_the_path():
    Path("a.c").write_text("ab")
    edits = [edit(1, 2, 1, "B"), edit(1, 2, 0, "2"), *[edit(1, 2, 0, "1", "./a.c")] * 2]
    assert [change.text for change in apply_edits(edits)] == ["a211B"]


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ([edit(1, 1, 2, ""), edit(1, 2, 0, "x")], "overlap"),
        ([edit(1, 5, 0, "x")], "no column 5"),
        ([edit(3, 1, 0, "x")], "line 3"),
        ([edit(1, 1, 0, "x", "gone.c")], "cannot edit gone.c"),
    ],
)
def test_edits_that_do_not_fit_are_refused(edits, message):
    Path("a.c").write_text("abc\n")
    with pytest.raises(Problem, match=message):
        apply_edits(edits)


def test_patch_takes_the_diff():
    path = Path("my folder/a b.c").absolute()
    path.parent.mkdir()
    path.write_text("one\ntwo")
    (change,) = apply_edits([edit(2, 1, 3, "2", path)])
    subprocess.run(["patch", "-p0", "--batch"], input=change.diff, check=True)
    assert path.read_text() == "one\n2"


def test_one_read_only_file_stops_all(monkeypatch):
    for name in ("a.c", "b.c"):
        Path(name).write_text("old")
    monkeypatch.setattr(os, "access", lambda path, mode: path != "b.c")  # root may write anything
    with pytest.raises(Problem, match=r"b\.c is read-only, so nothing was changed"):
        write_changes(apply_edits([edit(1, 1, 3, "new"), edit(1, 1, 3, "new", "b.c")]))
    assert Path("a.c").read_text() == "old"
