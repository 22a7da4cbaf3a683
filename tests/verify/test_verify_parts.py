"""Running, comparing and narrowing, without an enclave."""

import itertools
import os
import random
import sys

import pytest

from bundlegen.verify import NoVerdict
from bundlegen.verify.narrowing import narrow, separating_subsets
from bundlegen.verify.outcome import Baseline, Outcome
from bundlegen.verify.replay import replayable
from bundlegen.verify.running import MOST_OUTPUT_BYTES, Command, Output, Run, run


def printing(text):
    return Outcome(Run(0, Output(text.encode()), Output(b""), 0, 0))


def baseline_of(texts):
    baseline = Baseline(printing(texts[0]))
    for text in texts[1:]:
        baseline.add(printing(text))
    return baseline


@pytest.mark.parametrize(
    ("idle", "same", "changed"),
    [
        (["sum 5 took 0 ms"], "sum 5 took 1.2 s", "sum 6 took 0 ms"),
        (["7 rows, inf ops/s"], "7 rows, 1,200 ops/s", "8 rows, inf ops/s"),
        (["ok 9 MB per second"], "ok 8.5e+03 kB per second", "bad 9 MB per second"),
        (["12:00:01 got 3"], "12:00:02 got 3", "12:00:01 got 4"),
        (["0x7ffd12345678 0xbeef"], "0x7f0012345000 0xbeef", "0x7ffd12345678 0xbeee"),
        (["t=  9 n=1", "t= 10 n=1"], "t=100 n=1", "t=  9 n=-1"),
        (["42\n0.1", "42\n0.2"], "42\n0.3", "43\n0.1"),
        (["/tmp/abc 1", "/tmp/xyz 1"], "/tmp/q 1", "/tmp/abc 2"),
        (["t1 5\nt2 6", "t2 6\nt1 5"], "t2 6\nt1 5", "t1 6\nt2 5"),
        (["t1 j1\nt2 j2", "t2 j1\nt1 j2"], "t1 j2\nt2 j1", "t1 j1\nt2 j1"),
        (["a\nb"], "a\nb", "b\na"),
        (["a\na"], "a\na", "a"),
        (["a"], "bundlegen: the cache of `f` held a stale entry: why\na", "bundlegen: x\na"),
    ],
)
def test_noise_is_masked_and_results_are_not(idle, same, changed):
    baseline = baseline_of(idle)
    assert baseline.difference(printing(same)) is None
    assert baseline.difference(printing(changed))


@pytest.mark.parametrize("idle", [["yes", "no"], ["a 1", "a 1\na 2"]])
def test_other_variation_is_not_repeatable(idle):
    with pytest.raises(NoVerdict, match="--check"):
        baseline_of(idle)


def test_narrowing_finds_a_set_of_culprits_in_few_tries():
    choose = random.Random(1)
    for size in (1, 2, 3) * 30:
        culprits, tries = sorted(choose.sample(range(64), size)), []

        def fails(changes, culprits=culprits, tries=tries):
            tries.append(changes)
            return set(culprits) <= set(changes)

        assert narrow(range(64), fails) == culprits
        assert len(tries) <= 8 * size


def test_any_two_changes_are_parted():
    subsets = separating_subsets(range(11))
    assert len(subsets) == 4
    for a, b in itertools.combinations(range(11), 2):
        assert any((a in subset) != (b in subset) for subset in subsets)


def test_a_run_has_its_folder_environment_and_times(tmp_path):
    result = run(Command('pwd; echo "$A" >&2; exit 3', tmp_path, {"A": "b"}), 30)
    assert (result.status, result.stderr.data) == (3, b"b\n")
    assert result.stdout.data.decode().strip() == str(tmp_path.resolve())
    busy = "import time\nwhile time.process_time() < 0.1: pass"
    result = run(Command([sys.executable, "-c", busy]), 30)
    assert min(result.cpu_seconds, result.wall_seconds) > 0.09


def test_long_output_is_bounded_and_still_compared():
    a, b = (run(Command(f"head -c 5000000 /dev/zero; echo {end}"), 30).stdout for end in "ab")
    assert len(a.data) == MOST_OUTPUT_BYTES
    assert a.data == b.data
    assert a.rest_digest != b.rest_digest


def test_a_pipe_is_replayed_whatever_earlier_runs_took():
    with os.popen("seq 100000") as pipe:
        stdin = replayable(pipe.fileno())
        counts = [run(Command(c, stdin=stdin), 30) for c in ("head -1", "wc -l", "wc -l")]
    assert [int(count.stdout.data) for count in counts] == [1, 100000, 100000]
