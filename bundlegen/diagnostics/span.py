"""Places in the files that the user wrote."""

from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of one file. Lines and columns count characters from 1; the end is exclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int

    @property
    def start(self) -> "Span":
        """The empty span before it."""
        return self._replace(end_line=self.line, end_column=self.column)

    @property
    def end(self) -> "Span":
        """The empty span after it."""
        return self._replace(line=self.end_line, column=self.end_column)

    def to(self, last: "Span") -> "Span":
        """From the start of this span to the end of `last`, if that lies in the same file."""
        if last.file != self.file or last[3:] < self[3:]:
            return self
        return Span(self.file, self.line, self.column, last.end_line, last.end_column)


NOWHERE = Span("", 0, 0, 0, 0)  # of what stands in no file, such as a draft
