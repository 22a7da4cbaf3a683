"""Text from files as people save them. Spans count in the text that `read_source` returns."""

import codecs
import errno
import os
import stat

MAX_FILE_BYTES = 16 * 1024 * 1024

# UTF-32 first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def detect_encoding(data: bytes) -> str:
    """A codec for `data` that leaves any byte-order mark in the text."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if data[1:4:2] == b"\0\0" and data[0]:
        return "utf-16-le"
    if data[0:4:2] == b"\0\0" and data[1]:
        return "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return "latin-1"
    return "utf-8"


def normalize(text: str) -> str:
    """With plain line ends, and without a byte-order mark or DOS's end-of-file mark."""
    text = text.removeprefix("\ufeff").removeprefix("\xef\xbb\xbf").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_source(data: bytes) -> str:
    return normalize(data.decode(detect_encoding(data), errors="replace"))


def read_source(path: str) -> str:
    """Raises OSError, as `read_bytes` does."""
    return decode_source(read_bytes(path))


def read_bytes(path: str) -> bytes:
    """Raises OSError, with EFBIG for a file past the limit."""
    # Opening a pipe that has no writer would wait for ever.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError(errno.EINVAL, "Not a regular file")
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
    return data
