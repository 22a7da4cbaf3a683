"""Places in the files that the user wrote."""

from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of one file. Lines and columns count characters from 1; the end is exclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
