"""`bundlegen verify` on a program with each kind of fault."""

import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BACKENDS, build

from bundlegen.model.load import load
from bundlegen.model.options import Options
from bundlegen.verify import NoVerdict
from bundlegen.verify.marks import Log, Setting, Use, observe_with
from bundlegen.verify.report import as_json, as_text
from bundlegen.verify.running import Command
from bundlegen.verify.verification import verify

HERE = Path(__file__).parent
VERIFY = [sys.executable, "-m", "bundlegen", "verify"]
ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


@pytest.fixture(scope="module", params=[b for b in BACKENDS if b in ("sim", "sdk-builtin")])
def program(request, tmp_path_factory):
    built = build(
        tmp_path_factory.mktemp("verify"),
        edl=HERE / "faults.edl",
        enclave=HERE / "faults_enclave.c",
        host=HERE / "faults_host.cpp",
        policy="bound",
        tcs=8,
        backend=request.param,
    )
    return str(built.path)


def verified(*words, check=None, timeout=None):
    return as_json(verify(Command(words), check and Command(check), timeout))


def blamed(report):
    return sorted(" ".join(f["name"] for f in fault["functions"]) for fault in report["faults"])


def command_line(*words, **keywords):
    return subprocess.run(
        [*VERIFY, *words], capture_output=True, text=True, timeout=100, **keywords
    )


@pytest.mark.parametrize(
    ("case", "names", "part", "mark"),
    [
        ("local", ["get_local", "set_local"], "stdout", "[bundle(direct)]"),
        ("counter", ["count_local"], "stdout", "[bundle(direct)]"),
        ("self", ["is_same_thread"], "stderr", "[bundle(direct)]"),
        ("either", ["is_same_thread is_still_same_thread"], "stdout", "[bundle(direct)]"),
        ("bundle", ["same_thread_twice"], "stdout", None),
        ("cached_self", ["cached_same_thread"], "stdout", "[bundle(direct), memoize]"),
        ("mutex", ["lock", "unlock"], "status", "[bundle(direct)]"),
        ("tenant", ["tenant"], "stdout", "[bundle(direct)]"),
        ("throw", ["throws"], "crash", "[bundle(direct)]"),
        ("crash", ["is_same_thread"], "crash", "[bundle(direct)]"),
        ("effect", ["counted"], "stdout", "[bundle]"),
        ("stale", ["get_value"], None, "[bundle]"),
        ("late", ["fill_cell"], "stdout", "[bundle(direct)]"),
        ("stale_ocall", ["ticket"], None, "[bundle]"),
        ("ocall_effect", ["greet"], "stdout", "[bundle]"),
    ],
)
def test_each_kind_of_fault(program, tmp_path, case, names, part, mark):
    report = verified(program, case)
    assert blamed(report) == names
    for fault in report["faults"]:
        assert (fault["difference"] or {}).get("part") == part
        assert {function["mark"] for function in fault["functions"]} == {mark}
    if mark:
        (tmp_path / "e.edl").write_text(f"enclave {{ trusted {{ {mark} public int f(void); }}; }};")
        assert load(str(tmp_path / "e.edl"), Options()).interface


def test_a_hang(program):
    report = verified(program, "hang", timeout=1.5)
    assert blamed(report) == ["is_same_thread"]
    assert report["faults"][0]["difference"]["part"] == "hang"


@pytest.mark.parametrize(("case", "is_slow"), [("slow", True), ("endless", False)])
def test_a_slow_run_is_told_from_an_endless_loop_of_calls(program, case, is_slow):
    command, log = Command([program, case]), Log()
    observe_with(Setting(), command, None, 30, log)
    forced = Setting((Use("is_same_thread", "worker"),))
    if is_slow:
        with pytest.raises(NoVerdict, match="still making calls"):
            observe_with(forced, command, None, 3, log)
    else:
        assert observe_with(forced, command, None, 1.5, log).run.status is None


@pytest.mark.parametrize("under", [[], ONE_CPU], ids=["all CPUs", "one CPU"])
def test_times_addresses_and_threads_are_no_fault(program, under):
    report = verified(*under, program, "clean", "threads")
    assert report["verdict"] == "clean"
    assert set(report["verified"]) == {"add", "negate", "square", "stays", "harmless"}
    assert "never_called" in report["unreached"]


def test_independent_faults_among_noise_on_one_cpu(program):
    report = verified(*ONE_CPU, program, "clean", "local", "tenant", "effect", "stale")
    assert blamed(report) == ["counted", "get_local", "get_value", "set_local", "tenant"]
    assert {"add", "ask_tenant", "set_value", "square"} <= set(report["verified"])


def test_only_the_deferred_ocall_whose_effect_is_needed_early_is_blamed(program):
    verdict = verify(Command([program, "sound_ocalls", "late"]))
    assert set(as_json(verdict)["verified"]) == {"say", "page_size"}
    assert "the outcome changes when `fill_cell` is deferred" in as_text(verdict)


def test_only_the_lazy_ecall_whose_effect_is_needed_early_is_blamed(program):
    verdict = verify(Command([program, "lazy"]))
    assert as_json(verdict)["verified"] == ["add_to_count"]
    assert "the outcome changes when `fill_lazily` waits as a lazy call" in as_text(verdict)


def test_a_cache_without_a_hit_is_not_verified(program):
    verdict = verify(Command([program, "one_miss"]))
    assert as_json(verdict)["verified"] == []
    assert "not verified, never had a hit: `square`" in as_text(verdict)


def test_a_check_replaces_the_output(program):
    noisy = ["sh", "-c", 'tr -dc a-z </dev/urandom | head -c 20; "$0" tenant self', program]
    with pytest.raises(NoVerdict, match=r"(?s)not repeatable.*--check"):
        verified(*noisy)
    assert blamed(verified(*noisy, check="grep -q 'tenant 4'")) == ["tenant"]
    check = 'test $BUNDLEGEN_STATUS = 0 && grep -q "same 1" "$BUNDLEGEN_STDERR"'
    assert blamed(verified(*noisy, check=check)) == ["is_same_thread"]
    with pytest.raises(NoVerdict, match="--check fails"):
        verified(*noisy, check="false")


def test_a_child_that_outlives_the_program_is_heard_out(program, monkeypatch):
    monkeypatch.setattr("bundlegen.verify.running._CHILDREN_GRACE_SECONDS", 0)
    assert blamed(verified("sh", "-c", '(sleep 0.05; "$0" tenant) &', program)) == ["tenant"]
    with pytest.raises(NoVerdict, match="redirect the output"):
        verified("sh", "-c", '"$0" one_miss; sleep 100 &', program, timeout=1)
    report = verified("sh", "-c", '"$0" one_miss; sleep 100 >&- 2>&- &', program)
    assert report["notes"] == ["the program prints nothing, so only its exit status was compared"]


def test_a_difference_that_comes_once_blames_nothing(program, tmp_path):
    once = 'if [ "$BUNDLEGEN_VERIFY_WORKERS" ] && mkdir "$1" 2>&-; then echo odd; fi; "$0" one_miss'
    report = verified("sh", "-c", once, program, str(tmp_path / "seen"))
    assert (report["verdict"], report["faults"]) == ("none", [])
    assert report["unconfirmed"]["actual"] == "'odd'"


def test_the_command_replays_a_pipe_and_overrides_the_environment(program):
    variables = {"MODE": "direct", "MAX_WORKERS": "0", "VERIFY_DELAYED": "1", "VERIFY_CACHE": "1"}
    env = os.environ | {f"BUNDLEGEN_{name}": value for name, value in variables.items()}
    result = command_line("--json", "--", program, "input", "effect", input="6\n", env=env)
    assert result.returncode == 1
    assert blamed(json.loads(result.stdout)) == ["counted", "is_same_thread"]


def test_the_command_reads_a_file_again_and_waits_for_no_pipe(program, tmp_path):
    (tmp_path / "input").write_text("6\n")
    with (tmp_path / "input").open() as file:
        result = command_line("--", program, "input", stdin=file)
    assert "'read 0', instead of 'read 6'" in result.stdout
    reader, writer = os.pipe()
    assert command_line("--", program, "one_miss", stdin=reader).returncode == 0
    os.close(reader), os.close(writer)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name the program"),
        (["--timeout", "nan", "true"], "number of seconds"),
        (["--", "./no-such-program"], "cannot run"),
        (["--", "true"], "no enclave with marks"),
        (["--timeout", "0.2", "--", "yes"], "no end within"),
    ],
)
def test_no_verdict(words, message):
    result = command_line(*words, stdin=subprocess.DEVNULL)
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_programs_children(tmp_path, number):
    os.mkfifo(tmp_path / "fifo")
    with (
        subprocess.Popen(
            [*VERIFY, "--", "sh", "-c", "sleep 100 >fifo & wait"],
            cwd=tmp_path,
            stdin=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        ) as process,
        (tmp_path / "fifo").open() as fifo,
    ):
        process.send_signal(number)
        assert process.wait(30) == 128 + number
        assert select.select([fifo], [], [], 30)[0]  # its only writer has gone
