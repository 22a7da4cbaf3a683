"""`bundlegen optimize` on copies of the examples. A modelled delay makes each gain decisive."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import BUNDLEGEN, CLANG, ROOT, require

from bundlegen.optimize import OptimizeError
from bundlegen.optimize.journal import FOLDER, Journal
from bundlegen.optimize.measuring import Measurement, timed_again, why_no_win

ENVIRONMENT = {
    **os.environ,
    "SGX_SDK": "",
    "MAKEFLAGS": "",
    "BUNDLEGEN": str(BUNDLEGEN),
    "BUNDLEGEN_SIM_DELAY_NS": "100000",
}
MAKE = "make CFLAGS=-O0"
LEGACY = ["--edl", "ledger.edl", "--build", MAKE, "--run", "build/app"]


def sources(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def start(folder, *arguments, **environment):
    command = [BUNDLEGEN, "optimize", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, env=ENVIRONMENT | environment, **pipes)


def optimize(folder, *arguments, status=0, **environment):
    with start(folder, *arguments, **environment) as process:
        output, errors = process.communicate(timeout=600)
    assert process.returncode == status, errors
    assert "internal fault" not in errors
    return output, errors


def output_of(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def built_legacy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("legacy") / "legacy"
    shutil.copytree(ROOT / "examples/legacy", folder, ignore=shutil.ignore_patterns("build"))
    app = folder / "app.c"
    app.write_text(app.read_text().replace("PAYMENTS 20000", "PAYMENTS 400"))
    subprocess.run(MAKE.split(), cwd=folder, env=ENVIRONMENT, capture_output=True, check=True)
    return folder, sources(folder), output_of(folder, "build/app")


@pytest.fixture
def legacy(built_legacy):
    """One folder for all, since a build knows its own path."""
    folder, originals, _ = built_legacy
    yield folder
    shutil.rmtree(folder / FOLDER, ignore_errors=True)
    for name in sources(folder).keys() - originals.keys():
        (folder / name).unlink()
    for name, content in originals.items() - sources(folder).items():
        (folder / name).write_bytes(content)


def test_the_flow_table_gets_the_crossings_of_its_hand_written_bundles(tmp_path):
    require(CLANG)
    folder = tmp_path / "examples/flow_table"
    shutil.copytree(ROOT / "examples/flow_table", folder, ignore=shutil.ignore_patterns("build"))
    for name in ("integration", "runtime"):
        (tmp_path / name).symlink_to(ROOT / name)
    before, run = sources(folder), "build/ordinary/app 100 10 | tail -1"
    arguments = ["--edl", "table.edl", "--build", f"{MAKE} VARIANT=ordinary", "--run", run]
    result = json.loads(optimize(folder, *arguments, "--format=json")[0])
    assert "rewrite" in [step["kind"] for step in result["steps"] if step["kept"]]
    assert result["after"]["crossings"] < 0.6 * result["before"]["crossings"]
    assert "bundle int ecall_add_flow(" in result["diff"]
    assert (result["written"], result["build_changes"]) == (False, [])
    assert sources(folder) == before
    assert b"ecall_add_flow" not in (folder / "build/ordinary/app").read_bytes()
    subprocess.run(["patch", "-p0"], cwd=folder, input=result["diff"], text=True, check=True)


def test_write_keeps_the_steps_and_an_allowed_ocall_is_deferred(legacy, built_legacy):
    require(CLANG)
    output, _ = optimize(legacy, *LEGACY, "--write", "--allow", "append_journal")
    assert "The changes are written." in output
    edl = (legacy / "ledger.edl").read_text()
    assert "[bundle(defer)] void append_journal" in edl
    assert "bundle void ecall_main(" in edl
    assert output_of(legacy, "build/app") == built_legacy[2]
    assert not (legacy / FOLDER).exists()


def test_without_clang_it_says_so_and_offers_what_it_may_not_do(legacy):
    run = "build/app >/dev/null"
    output, _ = optimize(legacy, *LEGACY[:-1], run, BUNDLEGEN_LLVM="/nowhere")
    assert "only its exit status was compared" in output
    assert "only marks were tried" in output
    assert "--allow append_journal, if its effect can wait" in output
    assert "defer)" not in output


def test_a_step_that_changes_the_outcome_is_dropped(legacy):
    before, run = sources(legacy), "build/app; grep -c defer ledger.edl; true"
    arguments = [*LEGACY[:-1], run, "--allow=append_journal", "--format=json", "--write"]
    result = json.loads(optimize(legacy, *arguments, BUNDLEGEN_LLVM="/nowhere")[0])
    [step] = (step for step in result["steps"] if step["kind"] == "defer")
    assert "the outcome changed" in step["why_dropped"]
    assert b"defer" not in sources(legacy)["ledger.edl"]
    assert sources(legacy)["app.c"] == before["app.c"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_files_come_back_after_a_signal(legacy, number):
    before = sources(legacy)
    build = f"if grep -q defer ledger.edl; then touch build/waiting; sleep 20; fi; {MAKE}"
    arguments = ["--edl=ledger.edl", "--build", build, "--run=build/app", "--allow=append_journal"]
    waiting = legacy / "build/waiting"
    waiting.unlink(missing_ok=True)
    with start(legacy, *arguments, BUNDLEGEN_LLVM="/nowhere") as process:
        while not waiting.exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        assert sources(legacy) != before
        process.send_signal(number)
        if number != signal.SIGKILL:
            assert "so build it again" in process.stderr.read()
    if number == signal.SIGKILL:
        assert sources(legacy) != before
        _, errors = optimize(legacy, "--edl=ledger.edl", "--build=false", "--run=true", status=1)
        assert "restored ledger.edl" in errors
    assert sources(legacy) == before
    assert not (legacy / FOLDER).exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--build", "echo no such compiler; false"], "exit status 1\nno such compiler"),
        (["--build", "true"], "did not run sgx_edger8r or bundlegen on ledger.edl"),
        (["--run", "true"], "the run made no enclave call"),
        (["--run", "kill -SEGV $$"], "an unchanged run gave signal 11"),
        (["--run", "build/app; mktemp -u XXXXXXXX | tr 0-9 g-p"], "--check"),
        (["--run", "sleep 60", "--budget", "8"], "s; see --budget"),
        (["--run", "build/app; ! grep -q trace /proc/$$/maps"], "tracing 'build/app;"),
        (["--allow", "append_jornal"], "append_journal"),
        (["--edl", "other.edl"], "there is no file other.edl"),
    ],
)
def test_a_clear_error_leaves_the_files_alone(legacy, change, message):
    before = sources(legacy)
    assert message in optimize(legacy, *LEGACY, *change, status=1)[1]
    assert sources(legacy) == before
    assert not (legacy / FOLDER).exists()


def test_a_failure_to_write_is_reported_as_json(legacy):
    (legacy / FOLDER).touch()
    output, _ = optimize(legacy, *LEGACY, "--format=json", status=1)
    assert FOLDER in json.loads(output)["error"]


def test_a_file_that_was_edited_meanwhile_is_not_overwritten(tmp_path):
    edited, other = tmp_path / "a.c", tmp_path / "b.c"
    edited.write_text("old")
    other.write_text("old")
    journal = Journal(tmp_path)
    journal.write({str(edited): b"trial", str(other): b"trial"})
    with pytest.raises(OptimizeError, match="another"):
        Journal(tmp_path)
    journal.close()
    edited.write_text("mine")
    with pytest.raises(OptimizeError, match=r"a\.c was edited") as failure:
        Journal(tmp_path).restore()
    assert (edited.read_text(), other.read_text()) == ("mine", "old")
    assert Path(str(failure.value).split("is in ")[1].split(". ")[0]).read_text() == "old"


@pytest.mark.parametrize(
    ("crossings", "seconds", "cpu_seconds", "verdict"),
    [
        (1000, 0.5, 1.0, None),
        (500, 1.01, 1.0, None),
        (1000, 0.8, 1.6, None),
        (1000, 0.96, 2.0, "100% more CPU time"),
        (500, 1.0, 2.0, "100% more CPU time"),
        (500, 1.2, 1.2, "20% longer"),
        (1000, 0.99, 0.99, "no more time than the noise"),
    ],
)
def test_what_counts_as_a_win(crossings, seconds, cpu_seconds, verdict):
    before = Measurement(1000, 1000, 1.0, 1.0, 0.02)
    why = why_no_win(before, before, Measurement(crossings, 0, seconds, cpu_seconds, 0.02))
    assert why is None if verdict is None else verdict in why


def test_neither_chance_nor_a_row_of_small_losses_counts_as_a_win():
    def measured(crossings, seconds, noise=0.02):
        return Measurement(crossings, crossings, seconds, seconds, noise)

    first = measured(1000, 1.0)
    assert "neither fewer crossings" in why_no_win(first, first, measured(1000, 0.8))
    assert why_no_win(first, first, measured(1000, 0.8), copies_faster=True) is None
    assert "noise" in why_no_win(first, first, measured(1000, 0.99), copies_faster=True)
    assert "40% longer" in why_no_win(first, first, measured(500, 1.4, noise=0.5))
    assert "than at the start" in why_no_win(first, measured(500, 1.015), measured(200, 1.03))


def test_a_step_is_not_blamed_for_a_machine_that_has_slowed_down():
    def again(seconds):
        return timed_again(before, [SimpleNamespace(wall_seconds=seconds, cpu_seconds=seconds)] * 3)

    first = Measurement(1000, 1000, 2.0, 2.0, 0.02)
    before, after = Measurement(1000, 100, 1.0, 1.0, 0.02), Measurement(700, 90, 1.15, 1.15, 0.02)
    assert why_no_win(first, again(1.12), after) is None
    assert "15% longer" in why_no_win(first, again(1.0), after)
