"""Each check finds candidates, tests them against named preconditions, and rewrites."""
