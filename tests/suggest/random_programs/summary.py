"""The counts of a run."""

from collections import Counter


class Summary:
    def __init__(self):
        self.programs = Counter()  # by side
        self.rewritten = Counter()
        self.hint_kinds = Counter()
        self.differences = []

    def add(self, outcome):
        self.programs.update(program.side for program in outcome.programs)
        self.rewritten.update(p.side for p in outcome.programs if p.seed in outcome.fixes)
        self.hint_kinds.update(kind for kinds in outcome.fixes.values() for kind in kinds)
        self.differences += outcome.differences

    @property
    def enough_rewritten(self):
        """A tool that refuses everything would show no difference either."""
        return 3 * self.rewritten.total() >= self.programs.total()

    def __str__(self):
        kinds = Counter(difference.kind for difference in self.differences)
        scenarios = Counter(name for each in self.differences for name in each.scenarios)
        rows = {
            "programs": self.programs,
            "rewritten": self.rewritten,
            "differences": kinds,
        }
        lines = [f"{name}: {counts.total()}{_listed(counts)}" for name, counts in rows.items()]
        lines.insert(2, f"  by kind of hint{_listed(self.hint_kinds)}")
        if scenarios:
            lines.append(f"  by scenario{_listed(scenarios)}")
        return "\n".join(lines)


def _listed(counts):
    items = ", ".join(f"{name} {count}" for name, count in counts.most_common())
    return f" ({items})" if items else ""
