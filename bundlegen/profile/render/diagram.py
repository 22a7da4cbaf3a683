"""Lays the call graph out for the page: calls in a column, and their parents as arcs.

Arcs from direct parents run on the right, and those from indirect parents on the left.
"""

import math
from dataclasses import dataclass

from bundlegen.profile.analysis import Edge, Report
from bundlegen.profile.measure import Measured

_MOST_NODES = 40
_MOST_ARCS = 120
_ROW, _LEFT, _RIGHT, _REACH = 44, 330, 670, 260
_LONGEST_LABEL = 38


@dataclass(frozen=True, slots=True)
class Node:
    function: Measured
    label: str
    y: int


@dataclass(frozen=True, slots=True)
class Arc:
    edge: Edge
    path: str
    width: float
    label_x: int
    label_y: int


@dataclass(frozen=True, slots=True)
class Diagram:
    nodes: list[Node]
    arcs: list[Arc]
    height: int
    is_partial: bool
    left: int = _LEFT
    right: int = _RIGHT


def lay_out(report: Report) -> Diagram:
    busiest = sorted(report.functions, key=lambda function: -function.count)[:_MOST_NODES]
    functions = {function.name: function for function in busiest}
    edges = [e for e in report.edges if e.parent in functions and e.call in functions][:_MOST_ARCS]
    heights = {name: _ROW * row + _ROW // 2 for row, name in enumerate(_order(functions, edges))}
    nodes = [Node(functions[name], _shortened(name), y) for name, y in heights.items()]
    arcs = [_arc(edge, heights, edges[0].count) for edge in edges]
    is_partial = len(nodes) < len(report.functions) or len(arcs) < len(report.edges)
    return Diagram(nodes, arcs, _ROW * len(nodes), is_partial)


def _order(functions: dict[str, Measured], edges: list[Edge]) -> list[str]:
    """Each call comes before those that run inside it, then those that follow it."""
    order: list[str] = []
    by_kind = sorted(edges, key=lambda edge: edge.kind)

    def visit(name: str) -> None:
        if name not in order:
            order.append(name)
            for edge in by_kind:
                if edge.parent == name:
                    visit(edge.call)

    for name in sorted(functions, key=lambda name: bool(functions[name].tally.parents)):
        visit(name)
    return order


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"


def _arc(edge: Edge, heights: dict[str, int], most: int) -> Arc:
    x, sign = (_RIGHT, 1) if edge.kind == "direct" else (_LEFT, -1)
    start, end = heights[edge.parent], heights[edge.call]
    rows = abs(end - start) / _ROW
    reach = _REACH * (1 - 0.8 * 0.85**rows) + (70 if end < start else 0)
    # Leave and arrive off centre, so that a loop, and two opposite arcs, stay apart.
    start, end = start + 9, end - 9
    bend = round(x + sign * reach)
    path = f"M{x},{start} C{bend},{start} {bend},{end} {x + sign * 3},{end}"
    width = round(1 + 1.5 * math.log1p(edge.count) / math.log1p(most), 1)
    return Arc(edge, path, width, round(x + sign * (reach * 0.75 + 6)), (start + end) // 2 + 4)
