"""The report as JSON. It may gain keys, and keeps those that it has."""

import json
from dataclasses import asdict, fields
from typing import Any

from bundlegen.profile.analysis import Report
from bundlegen.profile.distribution import Timing
from bundlegen.profile.measure import Measured


def render(report: Report) -> str:
    lists: dict[str, list[Any]] = {
        "graph": report.edges,
        "wake_ups": report.wake_ups,
        "findings": report.findings,
        "advice": report.advice,
        "warnings": report.cautions,
        "hints": report.hints,
    }
    content = {
        "run": {**asdict(report.run), "events": report.events, "transitions": report.transitions},
        "settings": asdict(report.settings),
        "transition": asdict(report.cost),
        "notes": report.notes,
        "calls": [_call(function) for function in report.functions],
        **{key: [asdict(item) for item in items] for key, items in lists.items()},
        "comparison": asdict(report.comparison) if report.comparison else None,
    }
    return json.dumps(content, indent=2) + "\n"


def _call(function: Measured) -> dict[str, Any]:
    callee, tally = function.callee, function.tally
    no_timing = dict.fromkeys(field.name for field in fields(Timing))
    return {
        "name": callee.name,
        "function": callee.function,
        "interface": callee.interface,
        "side": callee.side,
        "kind": callee.kind,
        "marked": function.is_marked,
        "count": tally.count,
        "carried": tally.count + tally.extra_calls,
        "failed": tally.failed,
        "unfinished": tally.unfinished,
        "paths": {route.name.lower(): count for route, count in function.routes.items()},
        "fallbacks": {
            "not_recorded" if reason is None else reason.name.lower(): count
            for reason, count in function.fallbacks.most_common()
        },
        **(asdict(function.timing) if function.timing else no_timing),
        "short": function.is_short,
        "histogram": asdict(function.histogram) if function.histogram else None,
        "sites": [asdict(site) for site in function.evidence.sites],
        "repeats": asdict(function.evidence.repeats),
    }
