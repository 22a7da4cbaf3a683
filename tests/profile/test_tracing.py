"""`bundlegen trace` on a program without marks, and what the report finds in it."""

import shutil
import signal
import subprocess
import sys

import pytest
from harness import ASAN, BUNDLEGEN, ROOT, SDK, build, run_tool
from trace_tools import HERE, bundlegen, counts, edges, findings, query, report_of

from bundlegen.model.load import Options, load
from bundlegen.profile.summary import call_statistics

EDL = HERE / "patterns.edl"
INCLUDE = str(ROOT / "runtime/sim/include")
WITH_EDL = ("--edl", EDL, "--search-path", INCLUDE)
SOURCES = {"edl": EDL, "enclave": HERE / "patterns_enclave.c", "host": HERE / "patterns_host.c"}
SLEEP, WAKE = "sgx_thread_wait_untrusted_event_ocall", "sgx_thread_set_untrusted_event_ocall"


@pytest.fixture(scope="module", params=["sim", *(["sdk-edger8r"] if SDK else [])])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("patterns")
    return build(folder, **SOURCES, backend=request.param, tcs=8, stack=1 << 20)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "run.db"


@pytest.fixture
def trace(program, db):
    def run(case, *options, status=0):
        done = bundlegen("trace", "-o", db, *options, "--", program.path, case)
        assert done.returncode == status, done.stderr
        assert [path.name for path in db.parent.glob(".*")] == []
        return {**report_of(db), "stdout": done.stdout, "stderr": done.stderr}

    return run


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("identical", {("SISC", "add")}),
        ("different", {("SDSC", "measure", "store"), ("SDSC", "store", "measure")}),
        ("nested", {("SNC", "host_allocate", "allocate_then_work")}),
        ("synchronising", {("SSC", SLEEP)}),
        ("well_designed", set()),
    ],
)
def test_a_planted_pattern_gets_its_finding(trace, case, expected):
    report = trace(case)
    # Whether the wakes count too depends on how fast `nap` runs.
    assert findings(report) - {("SSC", WAKE)} == expected
    if case == "well_designed":
        assert report["advice"] == report["hints"] == []


def test_times_are_nanoseconds(trace, db):
    report = trace("well_designed")
    (first, last), *_ = query(db, "SELECT min(start_ns), max(end_ns) FROM calls")
    assert 0 < first < last < report["run"]["duration_ns"]
    assert report["calls"]["work"]["total_ns"] > (last - first) / 2


def test_parents_and_hints(trace):
    report = trace("reentering", *WITH_EDL)
    assert edges(report, "direct") == {
        ("work_then_call_back", "host_reenter"): 3,
        ("host_reenter", "callback"): 3,
    }
    assert {(hint["kind"], hint["call"], *hint["names"]) for hint in report["hints"]} == {
        ("private", "callback", "host_reenter"),
        ("allow", "host_reenter", "callback"),
        ("user_check", "never_called", "buffer"),
    }
    assert [hint["edl"] for hint in report["hints"]][:2] == [
        "void callback(int depth);",
        "void host_reenter(int depth) allow(callback);",
    ]


def test_threads_lose_nothing(trace, db):
    report = trace("threads")
    assert report["run"]["lost_events"] == 0
    assert query(db, "SELECT count(*) FROM calls GROUP BY thread") == [(1500,)] * 12
    assert edges(report, "indirect") == {("add", "add"): 12 * 1499}


def test_who_woke_whom(trace):
    report = trace("waking")
    main, sleeper = map(int, report["stdout"].split())
    assert (main, sleeper) in [(item["waker"], item["woken"]) for item in report["wake_ups"]]


@pytest.mark.parametrize(
    ("how", "status"), [("0", 128 + signal.SIGABRT), ("1", 128 + signal.SIGKILL), ("2", 7)]
)
def test_a_sudden_end_keeps_every_call(trace, how, status):
    report = trace(how, status=status)
    assert counts(report) == {"add": 5000, "leave": 1, "host_leave": 1}
    assert report["calls"]["host_leave"]["unfinished"] == 1
    assert report["calls"]["host_leave"]["mean_ns"] is None
    assert edges(report, "direct") == {("leave", "host_leave"): 1}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_collector_goes_to_the_program(program, db, number):
    command = [BUNDLEGEN, "trace", "-o", db, "--", program.path, "3"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as collector:
        assert collector.stdout.readline() == "ready\n"
        collector.send_signal(number)
        assert collector.wait(30) == 128 + number
    assert counts(report_of(db))["add"] == 5000


def test_a_fork_has_its_own_events(trace, db):
    assert counts(trace("forking")) == {"add": 5030}
    by_process = "SELECT count(*) FROM calls JOIN threads ON threads.id = thread GROUP BY pid"
    assert sorted(query(db, by_process)) == [(30,), (5000,)]


def test_a_thread_that_ends_in_an_ocall_leaves_no_parent_behind(trace, program):
    if program.backend != "sim":
        pytest.skip("the SDK cannot unwind through an enclave")
    report = trace("ending_a_thread")
    assert counts(report) == {"leave": 1, "host_leave": 1, "add": 1500}
    assert edges(report, "direct") == {("leave", "host_leave"): 1}


@pytest.mark.parametrize(
    ("case", "options", "made", "kept"),
    [
        ("identical", ["--max-events", "1000"], 5000, 1000),
        ("without_room", [], 10000, 4096),
        ("deep", [], 142, 129),
    ],
)
def test_lost_events_are_counted(trace, case, options, made, kept):
    report = trace(case, *options)
    assert (report["run"]["events"], report["run"]["lost_events"]) == (kept, made - kept)
    assert f"{made - kept:,} events were lost" in report["stderr"]
    assert any("lost" in note for note in report["notes"])


def test_a_failed_call_keeps_its_status(trace, db):
    assert [call["failed"] for call in trace("failing")["calls"].values()] == [1]
    assert query(db, "SELECT status FROM calls") == [(0x2002,)]


def test_a_stripped_program_is_named_by_its_edl(tmp_path, db):
    program = build(tmp_path, **SOURCES)
    run_tool("strip", program.path, *program.enclaves.values())
    assert bundlegen("trace", "-o", db, "--", program.path, "nested").returncode == 0
    assert counts(report_of(db)) == {"ecall_4": 100, "ocall_0": 100}
    assert "host_allocate" in bundlegen("report", db, *WITH_EDL).stdout

    interface = load(str(EDL), Options((INCLUDE,))).interface
    statistics = call_statistics(str(db), interface)
    assert statistics.keys() == {"allocate_then_work", "host_allocate"}
    assert statistics["allocate_then_work"].reason.startswith("too long")

    bundlegen("trace", "-fo", db, *WITH_EDL, "--", program.path, "nested")
    assert query(db, "SELECT name FROM functions") == [("allocate_then_work",), ("host_allocate",)]


def test_another_programs_edl_is_refused(trace, db, tmp_path):
    other = tmp_path / "other.edl"
    other.write_text("enclave { trusted { public void subtract(void); }; };")
    assert "other.edl describes no enclave" in trace("identical", "--edl", other)["stderr"]
    done = bundlegen("report", db, "--edl", other)
    assert done.returncode == 1
    assert "ecall number 0 is subtract, but add ran" in done.stderr


def test_programs_behind_a_script_and_an_odd_path(program, db, tmp_path):
    copy = shutil.copy(program.path, tmp_path / 'it\'s a "b"\n\udcff')
    done = bundlegen("trace", "-o", db, "--", "sh", "-c", '"$0" nested && "$0" nested', copy)
    assert done.returncode == 0, done.stderr
    assert counts(report_of(db)) == {"allocate_then_work": 200, "host_allocate": 200}


def test_an_sdk_that_a_plug_in_brings(tmp_path, db, backend):
    plug_in = build(
        tmp_path, **SOURCES, backend=backend, host_cflags=["-fPIC"], ldflags=["-shared"]
    )
    loader = (
        "import ctypes as c, sys; c.CDLL(sys.argv[1]).main(2, (c.c_char_p * 2)(b'', b'nested'))"
    )
    done = bundlegen("trace", "-o", db, "--", sys.executable, "-c", loader, plug_in.path)
    assert done.returncode == 0, done.stderr
    assert counts(report_of(db)) == {"allocate_then_work": 100, "host_allocate": 100}


def test_under_address_sanitizer(tmp_path, db):
    program = build(tmp_path, **SOURCES, sanitizer=ASAN)
    program.run("different", under=[BUNDLEGEN, "trace", "-o", db, "--"])
    assert counts(report_of(db)) == {"measure": 1000, "store": 1000}


def test_an_existing_file_is_kept_unless_forced(db, tmp_path):
    db.write_text("precious")
    done = bundlegen("trace", "-o", db, "--", "touch", tmp_path / "ran")
    assert (done.returncode, db.read_text()) == (1, "precious")
    assert "--force" in done.stderr
    assert not (tmp_path / "ran").exists()

    done = bundlegen("trace", "-fo", db, "--", tmp_path / "absent")
    assert (done.returncode, db.read_text()) == (1, "precious")
    assert "cannot run" in done.stderr

    done = bundlegen("trace", "-fo", db, "--", "cat", input="passed on")
    assert (done.returncode, done.stdout) == (0, "passed on")
    assert "no enclave call was seen" in done.stderr
    assert "None found" in bundlegen("report", db).stdout


def test_a_file_that_appears_meanwhile_is_kept(db):
    done = bundlegen("trace", "-o", db, "--", "sh", "-c", 'echo precious > "$0"', db)
    assert db.read_text() == "precious\n"
    (other,) = db.parent.glob("run.*.db")
    assert str(other) in done.stderr


def test_a_child_that_lives_on_is_reported(db):
    # The shell's child waits for the trace to appear.
    script = '(until [ -e "$0" ]; do sleep 0.05; done) &'
    assert "outlived" in bundlegen("trace", "-o", db, "--", "sh", "-c", script, db).stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["-o", "x.db"], 2),
        (["--", "true"], 2),
        (["-o", "x.db", "--max-events", "0", "--", "true"], 2),
        (["-o", "absent/x.db", "--", "true"], 1),
        (["-fo", ".", "--", "true"], 1),
        (["-o", "x.db", "--edl", "absent.edl", "--", "true"], 1),
    ],
)
def test_a_wrong_command_leaves_nothing(tmp_path, arguments, status):
    done = bundlegen("trace", *arguments, cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (status, [])
    assert "error" in done.stderr
    assert "internal fault" not in done.stderr
