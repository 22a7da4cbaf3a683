"""What an analysis assumes. The defaults are those of the sgx-perf paper, section 4.3.2."""

from dataclasses import dataclass, field

# A round trip of one cache line between a caller and a worker. The runtime assumes the same.
HAND_OVER_NS = 200
ASSUMED_TRANSITION_NS = 5000  # there and back, where a run does not show it
LEAST_TRANSITION_NS = 2000  # on hardware. The runtime assumes the same.


@dataclass(frozen=True, slots=True)
class Weights:
    # Equation 1
    short_alpha: float = 0.35
    short_beta: float = 0.50
    short_gamma: float = 0.65
    # Equation 2
    reorder_alpha: float = 1.00
    reorder_beta: float = 0.75
    reorder_gamma: float = 0.50
    # Equation 3
    merge_alpha: float = 1.00
    merge_beta: float = 0.75
    merge_gamma: float = 0.50
    merge_delta: float = 0.35
    merge_epsilon: float = 0.35
    merge_lambda: float = 0.35


@dataclass(frozen=True, slots=True)
class ReportSettings:
    weights: Weights = field(default_factory=Weights)
    transition_ns: int | None = None  # there and back; None takes it from the run
    min_calls: int = 10  # fewer are no pattern
