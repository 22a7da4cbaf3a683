"""Check that random programs print the same before and after `bundlegen suggest --fix`."""

import argparse
import functools
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import ASAN, TSAN

from random_programs.compare import compare
from random_programs.flavours import builds_of
from random_programs.programs import generate
from random_programs.scenarios import SCENARIOS
from random_programs.summary import Summary


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m random_programs", description=__doc__)
    add = parser.add_argument
    add("--programs", type=int, default=200, metavar="N")
    add("--first", type=int, default=0, metavar="SEED")
    add("--keep", type=Path, metavar="DIR", help="where builds with a difference stay")
    add("--jobs", type=int, default=2, metavar="N")
    add("--only", nargs="+", choices=SCENARIOS, default=SCENARIOS, metavar="SCENARIO")
    add("--without", nargs="+", choices=SCENARIOS, default=[], metavar="SCENARIO")
    add("--sanitizer", choices=[ASAN, TSAN], metavar=f"{ASAN}|{TSAN}")
    return parser.parse_args()


def main():
    options = parse_options()
    folder = options.keep or Path(tempfile.mkdtemp(prefix="random-programs-"))
    names = [name for name in options.only if name not in options.without]
    seeds = range(options.first, options.first + options.programs)
    builds = [[generate(seed, names) for seed in build] for build in builds_of(seeds)]
    check = functools.partial(compare, parent=folder, sanitizer=options.sanitizer)
    summary = Summary()
    with ProcessPoolExecutor(options.jobs) as pool:
        for outcome in pool.map(check, builds):
            summary.add(outcome)
            for difference in outcome.differences:
                print(difference.details, flush=True)
            print(f"{summary.programs.total()} of {len(seeds)} done", file=sys.stderr)
    if not options.keep and not summary.differences:
        folder.rmdir()
    print(summary)
    if not summary.enough_rewritten:
        print("fewer than a third were rewritten")
    return 0 if summary.enough_rewritten and not summary.differences else 1


if __name__ == "__main__":
    sys.exit(main())
