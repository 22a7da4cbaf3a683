"""Checks that marks keep a program's behaviour.

`running`, `outcome` and `narrowing` know nothing of marks, so they serve for any change to a
program. `verification.verify` puts them together.
"""


class NoVerdict(Exception):
    """The program cannot be judged. The message says why, and what to do."""
