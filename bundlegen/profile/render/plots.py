"""A function's histogram and scatter plot, by Matplotlib. No name goes into them."""

import base64
import io
import math

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator

from bundlegen.profile.distribution import Histogram, Timing
from bundlegen.profile.wording import duration

_GREY = "#7b8494"  # reads on a light and on a dark page
_STYLE = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "bundlegen",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.labelcolor": _GREY,
    "xtick.color": _GREY,
    "ytick.color": _GREY,
}


def plot(
    timing: Timing, histogram: Histogram, points: list[tuple[int, int]], run_ns: int, colour: str
) -> str:
    """An SVG image, as a data: address."""
    low, high = max(timing.min_ns, 1) / 1.3, max(timing.max_ns, 1) * 1.3
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(10, 2.3))
        figure.subplots_adjust(left=0.075, right=0.975, top=0.95, bottom=0.2, wspace=0.22)
        left, right = figure.subplots(1, 2, width_ratios=(2, 3))

        edges = [max(edge, 1) for edge in histogram.edges_ns]
        left.stairs(histogram.counts, edges, fill=True, facecolor=colour, edgecolor=colour, lw=0.8)
        left.axvline(max(timing.median_ns, 1), color=_GREY, linestyle=":", linewidth=1)
        left.set(xscale="log", xlim=(low, high), xlabel="duration (dotted: median)", ylabel="calls")
        left.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        left.yaxis.set_major_formatter(FuncFormatter(lambda count, _: _short_count(count)))
        _label_durations(left.xaxis, low, high)

        starts, durations = [start for start, _ in points], [max(ns, 1) for _, ns in points]
        is_dense = len(points) > 100
        size, alpha = (4, 0.4) if is_dense else (16, 0.8)
        right.scatter(starts, durations, size, colour, alpha=alpha, lw=0, rasterized=is_dense)
        right.set(yscale="log", ylim=(low, high), xlim=(0, max(run_ns, *starts, 1)))
        right.set(xlabel="time since the program started", ylabel="duration")
        right.xaxis.set_major_locator(MaxNLocator(6))
        right.xaxis.set_major_formatter(FuncFormatter(lambda ns, _: duration(ns) if ns else "0"))
        _label_durations(right.yaxis, low, high)

        image = io.BytesIO()
        figure.savefig(image, format="svg", dpi=120, transparent=True, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _short_count(count: float) -> str:
    if count < 1e4:
        return f"{count:,.0f}"
    return f"{count / 1e3:g}k" if count < 1e6 else f"{count / 1e6:g}M"


def _label_durations(axis: Axis, low: float, high: float) -> None:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 1.5, 2, 3, 4, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [t for power in decades for step in steps if low <= (t := step * 10**power) <= high]
        if len(ticks) <= 6:
            break
    axis.set_major_locator(FixedLocator(ticks, nbins=6))
    axis.set_major_formatter(FuncFormatter(lambda ns, _: duration(ns)))
    axis.set_minor_locator(NullLocator())
