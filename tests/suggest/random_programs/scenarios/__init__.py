"""Every hazard, by name."""

from random_programs.scenarios import (
    arithmetic,
    bookkeeping,
    caches,
    control,
    cpp,
    failures,
    loops,
    memory,
    outlines,
    shared_state,
    threads,
    wrappers,
)

THEMES = (
    arithmetic,
    bookkeeping,
    caches,
    control,
    cpp,
    failures,
    loops,
    memory,
    outlines,
    shared_state,
    threads,
    wrappers,
)
SCENARIOS = {scenario.name: scenario for theme in THEMES for scenario in theme.SCENARIOS}
