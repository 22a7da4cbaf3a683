"""Runs the program, for its time and for its crossings, and says whether a change has won."""

import shlex
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from bundlegen.optimize import OptimizeError
from bundlegen.optimize.build import Build
from bundlegen.profile import TraceError
from bundlegen.profile.reader import open_trace
from bundlegen.profile.schema import Route
from bundlegen.verify.outcome import ending, last_words
from bundlegen.verify.running import Command, Run, run

LEAST_NOISE = 0.02
LEAST_FEWER_CROSSINGS = 0.01
# A change may add this much CPU time for each share of the time that it saves: twice the CPU time
# must save a tenth.
CPU_PER_TIME_SAVED = 10


@dataclass(frozen=True)
class Measurement:
    crossings: int
    transitions: int
    seconds: float  # the median
    cpu_seconds: float
    noise: float  # the distance between the quartiles of the time, as a share of the median


def measurement_of(runs: Sequence[Run], trace: str) -> Measurement:
    low, median, high = statistics.quantiles(
        (each.wall_seconds for each in runs), method="inclusive"
    )
    try:
        with open_trace(trace) as database:
            rows = database.execute("SELECT path, count(*) FROM calls GROUP BY path").fetchall()
            counts = {Route(path): count for path, count in rows}
    except TraceError as failure:
        raise OptimizeError(str(failure)) from None
    return Measurement(
        sum(n for route, n in counts.items() if route not in (Route.CACHE_HIT, Route.DEFERRED)),
        sum(n for route, n in counts.items() if route.is_transition),
        median,
        statistics.median(each.cpu_seconds for each in runs),
        (high - low) / median,
    )


def record(build: Build, command: str, trace: str, timeout: float) -> None:
    """In a process of its own, so that the program's output is not shown."""
    words = [build.bundlegen, "trace", "--force", "-o", trace]
    for enclave in build.enclaves:
        options = enclave.options
        words += ["--edl", enclave.edl, "--search-path", ":".join(options.search_path)]
        words += (f"-D{definition}" for definition in options.defines)
        words += (f"-I{folder}" for folder in options.include_dirs)
    done = run(Command([*words, "--", "/bin/sh", "-c", command]), timeout, awaits_children=True)
    if b"recorded " not in done.stderr.data and not done.stderr.rest_digest:
        shown = shlex.quote(command)
        raise OptimizeError(f"tracing {shown} gave {ending(done)}{last_words(done)}")


def why_no_win(before: Measurement, after: Measurement) -> str | None:
    noise = max(before.noise, after.noise, LEAST_NOISE)
    saved = 1 - after.seconds / before.seconds
    more_cpu = after.cpu_seconds / max(before.cpu_seconds, 1e-3) - 1
    has_fewer = after.crossings <= (1 - LEAST_FEWER_CROSSINGS) * before.crossings
    if saved < -noise:
        return f"the run took {-saved:.0%} longer"
    if saved <= noise and not has_fewer:
        return "it saves no crossings, and no more time than the noise"
    # CPU time is counted in ticks, so it is noisier than the time.
    if more_cpu > max(CPU_PER_TIME_SAVED * saved, 0) + 2 * noise + 0.05:
        return f"it took {more_cpu:.0%} more CPU time, to save {max(saved, 0):.0%} of the time"
    return None
