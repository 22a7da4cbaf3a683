"""A result as text and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict

from bundlegen.diagnostics.wording import printable
from bundlegen.edit.diff import shown_path
from bundlegen.optimize.measuring import Measurement
from bundlegen.optimize.results import Result


def as_json(result: Result) -> dict[str, object]:
    steps = [
        {**asdict(step), "edl": shown_path(step.edl), "kept": not step.why_dropped}
        for step in result.steps
    ]
    return {
        "before": asdict(result.before),
        "after": asdict(result.after),
        "steps": steps,
        "left_alone": list(map(asdict, result.left_alone)),
        "offers": list(map(asdict, result.offers)),
        "build_changes": result.build_changes,
        "notes": result.notes,
        "diff": result.diff.decode(errors="surrogateescape"),
        "written": result.is_written,
    }


def as_text(result: Result) -> str:
    """Without the diff."""
    dropped = (f"{step.title}: {step.why_dropped}" for step in result.steps if step.why_dropped)
    left = (f"{item.subject}: {item.why}" for item in result.left_alone)
    sections = {
        "Left alone": [*dropped, *left],
        "What only you can allow": list(_offers(result)),
        "What the build needs": result.build_changes,
        "Notes": result.notes,
    }
    lines = list(_table(result))
    for heading, items in sections.items():
        if items:
            lines += ["", f"{heading}:", *(f"- {' '.join(item.splitlines())}" for item in items)]
    return "".join(f"{printable(line)}\n" for line in [*lines, "", _conclusion(result)])


def _table(result: Result) -> Iterator[str]:
    rows = [["step", "crossings", "transitions", "time", "CPU time", "noise", ""]]
    rows.append(["as it was", *_figures(result.before), ""])
    is_of_several = len({step.edl for step in result.steps}) > 1
    for step in result.steps:
        title = f"{shown_path(step.edl)}: {step.title}" if is_of_several else step.title
        figures = _figures(step.after) if step.after else ["-"] * 5
        rows.append([title, *figures, "dropped" if step.why_dropped else "kept"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for title, *figures, verdict in rows:
        aligned = (text.rjust(width) for text, width in zip(figures, widths[1:], strict=False))
        yield "  ".join([title.ljust(widths[0]), *aligned, verdict]).rstrip()


def _figures(measured: Measurement) -> list[str]:
    times = (f"{seconds * 1000:,.0f} ms" for seconds in (measured.seconds, measured.cpu_seconds))
    return [f"{measured.crossings:,}", f"{measured.transitions:,}", *times, f"{measured.noise:.0%}"]


def _offers(result: Result) -> Iterator[str]:
    for offer in result.offers:
        condition = "its effect can wait" if offer.mark == "defer" else "its answer never changes"
        share = offer.crossings / result.after.crossings
        yield (
            f"--allow {offer.function}, if {condition}: {offer.mark} would save "
            f"{offer.crossings:,} crossings, {share:.0%} of those left"
        )


def _conclusion(result: Result) -> str:
    if not result.diff:
        return "No step won, so nothing has changed."
    before, after = result.before, result.after
    gain = (
        f"{after.crossings:,} of {before.crossings:,} crossings remain, and the run is "
        f"{before.seconds / after.seconds:.2f} times as fast."
    )
    if result.is_written:
        return f"{gain} The changes are written."
    return f"{gain} Your files are as they were; --write or `patch -p0` applies the diff."
