"""Draws the figures of a run: one chart for each group of cases."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def draw(figures: list[dict[str, Any]], platform: str, folder: Path) -> None:
    groups: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for figure in figures:
        if figure["median"] is not None and "at_most" not in figure and "/" in figure["name"]:
            groups[figure["name"].split("/")[0], figure["unit"]].append(figure)
    for (group, unit), rows in groups.items():
        if len(rows) < 2:
            continue
        chart = Figure(figsize=(10, 1.4 + 0.22 * len(rows)), layout="constrained")
        axes = chart.subplots()
        values = [row["median"] for row in rows]
        bars = axes.barh([row["name"].partition("/")[2] for row in rows], values)
        axes.bar_label(bars, fmt="{:,.4g}", padding=3, fontsize=8)
        is_wide = min(values) > 0 and max(values) > 20 * min(values)
        axes.set(xscale="log" if is_wide else "linear", xlabel=f"median, {unit}")
        axes.margins(x=0.12, y=0.01)
        axes.invert_yaxis()
        chart.suptitle(f"{group}: {platform}")
        chart.savefig(folder / (re.sub(r"\W+", "-", f"{group}-{unit}").strip("-") + ".svg"))
