"""The call graph for Graphviz. Solid edges come from direct parents, dashed from indirect ones."""

from bundlegen.diagnostics.wording import counted, printable
from bundlegen.profile.analysis import Report
from bundlegen.profile.schema import ECALL


def render(report: Report) -> str:
    nodes = {function.name: f"n{index}" for index, function in enumerate(report.functions)}
    lines = ["digraph calls {", "    rankdir=LR;"]
    for function in report.functions:
        shape = "box" if function.callee.side == ECALL else "ellipse"
        label = f"{_escaped(function.name)}\\n{counted(function.count, 'call')}"
        lines.append(f'    {nodes[function.name]} [shape={shape}, label="{label}"];')
    for edge in report.edges:
        style = "solid" if edge.kind == "direct" else "dashed"
        arrow = f"{nodes[edge.parent]} -> {nodes[edge.call]}"
        lines.append(f'    {arrow} [style={style}, label="{edge.count}"];')
    return "\n".join([*lines, "}", ""])


def _escaped(name: str) -> str:
    return printable(name).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
