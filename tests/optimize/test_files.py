"""The user's files and their times, around the builds that `bundlegen optimize` starts."""

import os
import shutil

import pytest

from bundlegen.diagnostics import Problem
from bundlegen.edit.rebuild import outdate_generated
from bundlegen.optimize import OptimizeError
from bundlegen.optimize.build import Build, BuildFailed
from bundlegen.optimize.compilations import compilations
from bundlegen.optimize.journal import FOLDER, Journal
from bundlegen.optimize.sources import as_if_edited
from bundlegen.optimize.watching import Start


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for name in ("a.edl", "b.edl", "a.c", "a.h", "a_t.c", "b_t.c"):
        (folder / name).write_text("old")
        os.utime(folder / name, (1000, 1000))
    return folder


def time_of(path):
    return os.stat(path).st_mtime_ns


def killed_with(project, *names):
    journal = Journal(project)
    journal.keep_generated([str(project / "a_t.c")])
    journal.write({str(project / name): b"trial" for name in names})
    journal.close()


def test_a_file_comes_back_with_its_mode_and_its_other_names(project):
    source = project / "a.c"
    source.chmod(0o640)
    os.link(source, project / "twin")
    killed_with(project, "a.c")
    assert (source.read_text(), (project / "twin").read_text()) == ("trial", "old")
    trial_time = time_of(source)
    assert Journal(project).restore() == [str(source)]
    assert source.samefile(project / "twin")
    assert (source.read_text(), source.stat().st_mode & 0o777) == ("old", 0o640)
    assert time_of(source) >= trial_time


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may give a file away")
def test_a_change_that_root_writes_keeps_the_owner(project):
    os.chown("a.c", 1234, 1234)
    killed_with(project, "a.c")
    assert (os.stat("a.c").st_uid, os.stat("a.c").st_gid) == (1234, 1234)


def test_a_build_that_removes_the_journal_loses_nothing(project):
    journal = Journal(project)
    journal.write({str(project / "a.c"): b"trial"})
    shutil.rmtree(project / FOLDER)
    journal.restore()
    assert (project / "a.c").read_text() == "old"


def test_a_project_that_is_copied_after_a_kill_gets_its_own_files_back(project, tmp_path):
    killed_with(project, "a.c")
    copy = shutil.copytree(project, tmp_path / "copy")
    Journal(copy).restore()
    assert ((copy / "a.c").read_text(), (project / "a.c").read_text()) == ("old", "trial")


def test_what_the_user_has_generated_since_a_kill_stays(project):
    killed_with(project)
    (project / "a_t.c").write_text("of a later EDL file")
    Journal(project).restore()
    assert (project / "a_t.c").read_text() == "of a later EDL file"


def test_an_edited_edl_file_stays_newer_than_what_is_put_back(project):
    killed_with(project, "a.edl")
    (project / "a.edl").write_text("mine")
    (project / "a_t.c").write_text("trial")
    with pytest.raises(OptimizeError, match="was edited"):
        Journal(project).restore()
    assert time_of("a.edl") > time_of("a_t.c")


def test_a_changed_header_outdates_the_sources_both_ways(project):
    untouched = time_of("a.c")
    killed_with(project, "a.h")
    in_trial = time_of("a.c")
    Journal(project).restore()
    assert untouched < in_trial < time_of("a.c")


def test_a_read_only_file_fails_only_its_step(project, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: not path.endswith("a.h"))  # also for root
    with pytest.raises(Problem, match=r"a\.h is read-only"):
        killed_with(project, "a.c", "a.h")
    assert (project / "a.c").read_text() == "old"


def test_the_first_build_sees_edl_files_newer_than_their_sources_and_the_times_return(project):
    (project / "link.c").symlink_to("a.c")
    with as_if_edited(project, [str(project / "a.edl")]):
        assert time_of("a.edl") > time_of("a_t.c") > time_of("a.h")
    assert {time_of(path) for path in project.iterdir()} == {time_of("a.h")}


def test_each_of_two_enclaves_is_generated_again(project, tmp_path):
    build = Build("true", [str(project / "a.edl"), str(project / "b.edl")], tmp_path)
    build.generated = ["a_t.c", "b_t.c"]
    build.run(60)
    assert min(map(time_of, ("a.edl", "b.edl"))) > max(map(time_of, build.generated))


def test_the_generated_files_of_a_project_next_door_keep_their_times(project, tmp_path):
    other = shutil.copytree(project, tmp_path / "other")
    outdate_generated("a.edl")
    assert time_of(other / "a_t.c") == time_of("a.h") < time_of("a_t.c")


def test_a_build_that_is_cut_short_leaves_no_half_written_file(project, tmp_path):
    (project / "Makefile").write_text("a.o:\n\techo half > a.o; sleep 60\n")
    with pytest.raises(BuildFailed, match="no end within"):
        Build("MAKEFLAGS= make", [], tmp_path).run(1)
    assert not (project / "a.o").exists()


def test_a_compilers_trial_in_a_folder_that_has_gone_is_no_part_of_the_program(project):
    source = project / "probe.c"
    source.write_text("int main(void) { return 0; }\n")
    starts = [
        Start(str(folder), ["cc", "-c", str(source)]) for folder in (project / "gone", project)
    ]
    assert [entry.directory for entry in compilations(starts)] == [str(project)]
