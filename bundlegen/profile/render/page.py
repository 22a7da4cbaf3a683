"""The report as one HTML file, which has no script and loads nothing."""

import re
from importlib.util import find_spec
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from bundlegen.profile import TraceError, distribution
from bundlegen.profile.analysis import Report
from bundlegen.profile.measure import Measured
from bundlegen.profile.problems import TITLES
from bundlegen.profile.render import diagram, tables
from bundlegen.profile.schema import ECALL
from bundlegen.profile.wording import duration

# Together these keep the page under 5 MB.
_PLOT_BYTES = 3_000_000
_MOST_ROWS = 500
_MOST_CARDS = 100
_MOST_PLOTS = 60


def check_plotting() -> None:
    if not find_spec("matplotlib"):
        raise TraceError("the page needs Matplotlib: pip install matplotlib")


def render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": duration, "number": "{:,}".format, "prose": _prose}
    return environment.get_template("page.html.j2").render(
        report=report,
        tables=tables,
        titles=TITLES,
        diagram=diagram.lay_out(report),
        plots=_plots(report),
        most_rows=_MOST_ROWS,
        most_cards=_MOST_CARDS,
    )


def _prose(text: str) -> Markup:
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", str(escape(text))))


def _plots(report: Report) -> dict[Measured, str]:
    from bundlegen.profile.render.plots import plot

    images: dict[Measured, str] = {}
    for function in report.functions[:_MOST_PLOTS]:
        if function.timing and function.histogram and sum(map(len, images.values())) < _PLOT_BYTES:
            points = distribution.sample(function.tally)
            colour = "#3b7ddd" if function.callee.side == ECALL else "#d9822b"
            run_ns = report.run.duration_ns
            images[function] = plot(function.timing, function.histogram, points, run_ns, colour)
    return images
