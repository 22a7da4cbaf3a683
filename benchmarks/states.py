"""The two states of a virtual machine's CPUs. Times are compared only within one of them.

The CPUs move between cores that share a cache and cores that do not, and the floor jumps with them.
"""

from dataclasses import dataclass
from statistics import median

from support import figure

STATES = ("near", "far")
MOST_NEAR_NS = 200  # of the bare floor
FEWEST_ROUNDS = 3


@dataclass(frozen=True)
class Round:
    ns: float
    bare: list[float]  # each floor, before the round and after it
    floor: list[float]
    p99: float = 0

    @property
    def state(self) -> str | None:
        """None if it changed during the round."""
        before, after = (STATES[bare > MOST_NEAR_NS] for bare in self.bare)
        return before if before == after else None


def rounds_in(state: str, rounds: list[Round]) -> list[Round]:
    """None, unless they are enough for a figure."""
    chosen = [each for each in rounds if each.state == state]
    return chosen if len(chosen) >= min(FEWEST_ROUNDS, len(rounds) / 2) else []


def time_of(rounds: list[Round]) -> float:
    return median(each.ns for each in rounds)


def floors_of(rounds: list[Round]) -> float:
    return median(each.ns / min(each.floor) for each in rounds)


def compare(name: str, ours: list[Round], others: list[list[Round]], at_most: float) -> None:
    """Prints our time as a multiple of the least of the others, for each state."""
    for state in STATES:
        seen = [rounds_in(state, each) for each in (ours, *others)]
        if all(seen):
            ratio = time_of(seen[0]) / min(map(time_of, seen[1:]))
            figure(f"{name} ({state})", "x", ratio, at_most=at_most)
        else:
            figure(f"{name} ({state})", "x", None, at_most=at_most)
