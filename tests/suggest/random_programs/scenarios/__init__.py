"""Every hazard, by name."""

from random_programs.scenarios import (
    ahead,
    arithmetic,
    bookkeeping,
    caches,
    control,
    cpp,
    failures,
    loops,
    memory,
    outlines,
    pointers,
    shared_state,
    stops,
    threads,
    traced,
    wrappers,
)

THEMES = (
    ahead,
    arithmetic,
    bookkeeping,
    caches,
    control,
    cpp,
    failures,
    loops,
    memory,
    outlines,
    pointers,
    shared_state,
    stops,
    threads,
    traced,
    wrappers,
)
SCENARIOS = {scenario.name: scenario for theme in THEMES for scenario in theme.SCENARIOS}
