"""Random programs must print the same before and after --fix. random_programs has the long run."""

from concurrent.futures import ThreadPoolExecutor

from random_programs.compare import compare
from random_programs.flavours import PROGRAMS_PER_BUILD
from random_programs.programs import generate
from random_programs.summary import Summary
from suggesting import require_clang

# Each pair of languages; every feature and none; with and without the enclave's source.
BUILDS = range(4)
PROGRAMS = 30


def test_a_fix_changes_no_output(tmp_path):
    require_clang()

    def check(build):
        first = build * PROGRAMS_PER_BUILD
        return compare([generate(first + k) for k in range(PROGRAMS)], tmp_path)

    summary = Summary()
    with ThreadPoolExecutor(2) as pool:
        for outcome in pool.map(check, BUILDS):
            summary.add(outcome)
    print(*(difference.details for difference in summary.differences), summary, sep="\n")
    assert len(summary.differences) == 0
    assert summary.enough_rewritten
