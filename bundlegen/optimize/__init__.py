"""Takes a program as it is, tries marks, caches and rewrites on it, and keeps what wins."""


class OptimizeError(Exception):
    """The work cannot go on. The message says why, and what to do."""
