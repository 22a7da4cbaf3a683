"""Gives every run of a program the same standard input."""

import os
import stat

from bundlegen.verify import NoVerdict

MOST_INPUT_BYTES = 256 << 20


class FileInput:
    """A regular file, which each run reads from the same position."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._start = os.lseek(descriptor, 0, os.SEEK_CUR)

    def rewound(self) -> int:
        os.lseek(self._descriptor, self._start, os.SEEK_SET)
        return self._descriptor


class PipeInput:
    """A pipe, read only as fast as a run takes it, since its writer may never close it."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.data = bytearray()
        self.has_ended = False

    def read_more(self) -> None:
        chunk = os.read(self.descriptor, 1 << 16)
        self.data += chunk
        self.has_ended = not chunk
        if len(self.data) > MOST_INPUT_BYTES:
            raise NoVerdict(
                f"standard input is longer than {MOST_INPUT_BYTES >> 20} MB; "
                "redirect it from a file"
            )


Input = FileInput | PipeInput | None


def replayable(descriptor: int = 0) -> Input:
    """None, which stands for an empty input, if the descriptor is a terminal or is closed."""
    try:
        mode = os.fstat(descriptor).st_mode
    except OSError:
        return None
    if stat.S_ISREG(mode):
        return FileInput(descriptor)
    return PipeInput(descriptor) if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) else None
