"""The report for a terminal."""

import textwrap
from collections.abc import Iterator

from bundlegen.diagnostics.wording import counted, printable
from bundlegen.profile.analysis import Report
from bundlegen.profile.problems import TITLES
from bundlegen.profile.render import tables
from bundlegen.profile.wording import duration

_MOST_EDGES = 20
_MOST_CALLED = 20
_MOST_SITES = 3  # of one function
_MOST_CAUTIONS = 10
_BARS = " ▁▂▃▄▅▆▇█"


def render(report: Report) -> str:
    run, comparison = report.run, report.comparison
    lines = [
        run.command,
        f"{duration(run.duration_ns)}, {tables.ending(run)}; {counted(report.events, 'call')} with "
        f"{counted(report.transitions, 'transition')}, on {counted(run.threads, 'thread')} in "
        f"{counted(run.enclaves, 'enclave')}",
        *(line for note in report.notes for line in _wrapped(note, "note: ")),
    ]
    sections = {
        "What to do, best first": list(_advice(report)),
        "Not worth a mark": list(_cautions(report)),
        "Why marked calls fell back to a transition": list(_fallbacks(report)),
        "Calls": _table(tables.statistics(report)),
        "Durations and paths": list(_durations(report)),
        "Call graph": _table(tables.edges(report, _MOST_EDGES))
        + _more(len(report.edges) - _MOST_EDGES),
        "Call sites": list(_sites(report)),
        "Repeats": _table(tables.repeats(report)),
        "Who woke whom": _table(tables.wake_ups(report))
        + _more(len(report.wake_ups) - tables.MOST_WAKE_UPS),
        "Problems": list(_findings(report)) or ["None found."],
        "Interface hints, from this run alone": list(_hints(report)),
    }
    if comparison:
        sections["Before and after"] = _table(tables.changes(report, comparison))
        sections["Before and after"] += tables.changed_findings(comparison)
    for title, body in sections.items():
        if body:
            lines += ["", title, *(f"  {line}".rstrip() for line in body)]
    return "".join(f"{printable(line)}\n" for line in lines)


def _wrapped(text: str, lead: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        98,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _more(count: int) -> list[str]:
    return [f"and {count:,} more, which --format json lists"] if count > 0 else []


def _table(table: tables.Table) -> list[str]:
    if not table.rows:
        return []
    rows = [table.heads, *([printable(cell) for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < table.labels else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


def _durations(report: Report) -> Iterator[str]:
    width = max((len(function.name) for function in report.functions), default=0)
    for function in report.functions:
        shape = ""
        if function.histogram and function.timing:
            counts = function.histogram.counts
            halved = [sum(counts[index : index + 2]) for index in range(0, len(counts), 2)]
            bars = "".join(_BARS[-(-count * 8 // max(halved))] for count in halved)
            low, high = duration(function.timing.min_ns), duration(function.timing.max_ns)
            shape = f"{low:>8} {bars:20} {high:8}"
        yield f"{function.name:{width}} {shape:38}  {', '.join(tables.details(function))}"


def _fallbacks(report: Report) -> Iterator[str]:
    yield from _table(tables.fallbacks(report))
    for meaning in tables.fallback_meanings(report):
        yield from _wrapped(meaning, "- ")


def _sites(report: Report) -> Iterator[str]:
    known = [function for function in report.functions if function.evidence.sites]
    shown = 0
    for function in sorted(known, key=lambda function: -function.count)[:_MOST_CALLED]:
        lines = tables.site_lines(function.evidence.near_sites[:_MOST_SITES])
        shown += len(lines)
        yield function.name
        yield from (f"   {line}" for line in lines)
    yield from _more(report.site_count - shown)


def _findings(report: Report) -> Iterator[str]:
    for finding in report.findings:
        label = "" if finding.kind == "short" else f" ({finding.kind})"
        yield f"{TITLES[finding.kind]}{label}, costing about {duration(finding.saved_ns)}"
        yield from _wrapped(f"{finding.message} {finding.remedy}", "   ")


def _code(edl: str) -> list[str]:
    return [f"       {line}" for line in edl.split("\n")] if edl else []


def _advice(report: Report) -> Iterator[str]:
    if not report.advice:
        yield "Nothing to change."
    yield from _wrapped(tables.summary(report), "")
    for rank, advice in enumerate(report.advice, 1):
        yield ""
        yield f"{rank}. {advice.title}: {tables.gain(advice)}"
        yield from _wrapped(f"{advice.message} {tables.overlap(advice)}", "   ")
        yield from _code(advice.edl)
        yield from (f"   {line}" for line in tables.advice_sites(advice))


def _cautions(report: Report) -> Iterator[str]:
    for caution in report.cautions[:_MOST_CAUTIONS]:
        subject = (
            f"warning: `{caution.call}` is marked, but"
            if caution.marked
            else f"`{caution.call}` is"
        )
        yield f"{subject} {caution.message}"
    yield from _more(len(report.cautions) - _MOST_CAUTIONS)


def _hints(report: Report) -> Iterator[str]:
    for hint in report.hints:
        yield from _wrapped(hint.message, "- ")
        yield from _code(hint.edl)
