"""The entry point for the command line, the migration and the language server."""

from collections.abc import Callable, Mapping, Sequence

from bundlegen.model.options import Options
from bundlegen.suggest.commands import Command, commands_from_database, commands_from_flags
from bundlegen.suggest.results import Analysis

__all__ = ["Command", "analyse", "commands_from_database", "commands_from_flags"]


def analyse(
    edl: str,
    commands: Sequence[Command],
    options: Options | None = None,
    *,
    jobs: int | None = None,
    progress: Callable[[str], None] | None = None,
    counts: Mapping[str, int] | None = None,
) -> Analysis:
    """Raises SuggestError for a faulty EDL file or a missing clang."""
    raise NotImplementedError
