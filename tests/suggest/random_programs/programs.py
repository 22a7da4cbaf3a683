"""From a seed to a program's text."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass

from random_programs.flavours import flavour_of
from random_programs.grammar import expand
from random_programs.scenarios import SCENARIOS
from random_programs.sides import OTHER, compiled_on, declared_on, served_by

TEMPLATES = "body", "caller", "header", "elsewhere", "callee", "calls", "calls_back", "bundles"


@dataclass(frozen=True)
class Program:
    seed: int
    side: str  # where its function is
    scenarios: tuple[str, ...]
    # Its text, by side and by "edl", "header", "programs" or "elsewhere"; and ("both", "bundles").
    parts: dict[tuple[str, str], str]
    inputs: tuple[int, ...]
    modes: tuple[str, ...]  # of BUNDLEGEN_MODE

    @property
    def function(self):
        return f"p{self.seed}"


def generate(seed, names=tuple(SCENARIOS)):
    """The program of this seed, with scenarios out of `names`."""
    chance = random.Random(seed)
    flavour = flavour_of(seed)
    in_enclave = "enclave programs" in flavour.features and chance.random() < 0.4
    side = "enclave" if in_enclave else "host"
    fitting = [SCENARIOS[name] for name in names if _fits(SCENARIOS[name], flavour, side)]
    scenarios = _pick(fitting, chance)
    ends_enclave = any(scenario.ends_enclave for scenario in scenarios)

    parts, blocks = defaultdict(str), []
    for letter, scenario in zip("ab", scenarios, strict=False):
        texts = _instantiate(scenario, f"p{seed}{letter}_", chance)
        blocks.append(f"{{ /* {scenario.name} */\n{texts['body']}\n}}")
        for place, text in _placed(texts, side).items():
            parts[place] += f"{text}\n"
    function = _function(f"p{seed}", blocks, ends_enclave, chance)
    parts[side, "programs"] += _callers_code(side, function)

    # A worker that is inside a lost enclave may yet serve a call, so timing would show.
    wants_worker = seed % 4 == 0 or any(scenario.needs_worker for scenario in scenarios)
    return Program(
        seed,
        side,
        tuple(scenario.name for scenario in scenarios),
        {place: _indented(text) for place, text in parts.items() if text.strip()},
        inputs=(chance.choice([0, 1]), chance.choice([2, 3]), chance.choice([4, 5])),
        modes=("auto", "switchless") if wants_worker and not ends_enclave else ("auto",),
    )


def _fits(scenario, flavour, side):
    offered = {side, *flavour.features}
    if flavour.language(side) == "cpp":
        offered.add("c++ caller")
    if flavour.language(OTHER[side]) == "cpp":
        offered.add("c++ callee")
    needs = set(scenario.needs)
    if side == "enclave" and scenario.calls_back:
        needs.add("allow")
    return needs <= offered


def _pick(scenarios, chance):
    count = chance.choice([0, *[1] * 6, 2, 2, 2])
    if not scenarios:
        return []
    picked = chance.choices(scenarios, [_weight(each) for each in scenarios], k=count)
    distinct = {each.name: each for each in picked}.values()
    return sorted(distinct, key=lambda each: each.ends_enclave)


def _weight(scenario):
    """More for one with many variants, and for one that fits only some builds."""
    variants = sum(map(len, scenario.choose.values()))
    is_rare = bool(set(scenario.needs) - {"host"})
    return min(max(variants, 5), 16) * (2 if is_rare else 1)


def _instantiate(scenario, prefix, chance):
    chosen = {}
    for names, alternatives in scenario.choose.items():
        choice = chance.choice(alternatives)
        chosen.update(zip(names.split(), choice if " " in names else [choice], strict=True))
    return {
        name: _indented(expand(getattr(scenario, name), chance, chosen).replace("@", prefix))
        for name in TEMPLATES
    }


def _placed(texts, side):
    other, calls = OTHER[side], texts["calls"]
    if side == "enclave" and texts["calls_back"]:
        allowed = ", ".join(re.findall(r"(\w+)\(", texts["calls_back"]))
        calls = calls.replace(";", f" allow({allowed});")
    return {
        (side, "programs"): _callers_code(side, texts["caller"]),
        (side, "elsewhere"): _callers_code(side, texts["elsewhere"]),
        (side, "header"): texts["header"],
        (side, "edl"): declared_on(side, texts["calls_back"]),
        (other, "programs"): compiled_on(other, texts["callee"]),
        (other, "edl"): declared_on(other, calls),
        ("both", "bundles"): texts["bundles"],
    }


def _callers_code(side, code):
    return compiled_on(side, served_by(OTHER[side], code))


def _function(name, scenario_blocks, ends_enclave, chance):
    """The scenarios in their order, among plain statements and mostly a harmless run."""
    plain = ["$statement"] * chance.choice([0, 0, 1, 2] if scenario_blocks else [5, 7])
    if chance.random() < 0.7:
        # Output on both sides keeps the run apart from hazards that would rule its fix out.
        plain.append(
            chance.choice(["note(0);\n{\n$harmless\n}\nnote(0);"] * 3 + ["{\n$harmless\n}"])
        )
    blocks = list(scenario_blocks)
    for text in plain:
        blocks.insert(chance.randint(0, len(blocks) - ends_enclave), text)
    lines = [f"static void {name}(int n) {{", "$locals", *blocks, "$show", "}"]
    return expand("\n".join(lines), chance)


def _indented(text):
    lines, depth = [], 0
    for line in filter(None, map(str.strip, text.splitlines())):
        level = depth - 1 if line.startswith("}") else depth
        lines.append("    " * level + line)
        depth += line.count("{") - line.count("}")
    return "\n".join(lines)
