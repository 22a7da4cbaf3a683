"""Equations 1 to 3 of the sgx-perf paper. Each count includes those of the smaller limits."""

from collections.abc import Sequence

from bundlegen.profile.settings import Weights

SHORT_LIMITS_NS = (1_000, 5_000, 10_000)
NEAR_LIMITS_NS = (10_000, 20_000)
GAP_LIMITS_NS = (1_000, 5_000, 10_000, 20_000)


def _reaches(value: float, threshold: float) -> bool:
    return value >= threshold - 1e-12  # rounding must not decide a tie


def is_short(shorter: Sequence[int], calls: int, weights: Weights) -> bool:
    """Equation 1. `shorter` counts the calls that took under 1, 5 and 10 µs."""
    shares = (weights.short_alpha, weights.short_beta, weights.short_gamma)
    return any(_reaches(n / calls, share) for n, share in zip(shorter, shares, strict=True))


def can_be_reordered(near: Sequence[int], calls: int, weights: Weights) -> bool:
    """Equation 2. `near` counts the calls within 10 and 20 µs of one end of their parent."""
    score = (near[0] * weights.reorder_alpha + near[1] * weights.reorder_beta) / calls
    return _reaches(score, weights.reorder_gamma)


def can_be_merged(close: Sequence[int], follows: int, calls: int, weights: Weights) -> bool:
    """Equation 3. Of the `calls`, `follows` had one function as their indirect parent, and
    `close` counts those that began within 1, 5, 10 and 20 µs of its end."""
    factors = (weights.merge_alpha, weights.merge_beta, weights.merge_gamma, weights.merge_delta)
    score = sum(n * factor for n, factor in zip(close, factors, strict=True)) / follows
    return _reaches(follows / calls, weights.merge_lambda) and _reaches(
        score, weights.merge_epsilon
    )
