"""What the signer's configuration file says of an enclave's threads."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bundlegen.diagnostics import Code, Problem
from bundlegen.diagnostics.source import decode_source

_MAX_BYTES = 1 << 20


class Configuration(NamedTuple):
    path: str
    is_bound: bool  # TCSPolicy 0: a thread keeps its TCS from one ecall to the next
    has_one_tcs: bool


def read_configuration(path: str) -> Configuration:
    """Raises Problem."""

    def refusal(reason: str) -> Problem:
        return Problem(Code.CANNOT_READ, f"cannot read the configuration {path}: {reason}", None)

    if not os.path.isfile(path):  # opening a pipe would block
        raise refusal("it is not a file")
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as failure:
        raise refusal(str(failure.strerror)) from None
    if len(content) > _MAX_BYTES:
        raise refusal("it is larger than 1 MB")
    # The signer takes files that an XML parser refuses, such as one with `--` inside a comment.
    text = re.sub(r"(?s)<!--.*?(-->|\Z)", "", decode_source(content))
    if "<EnclaveConfiguration" not in text:
        raise refusal("it has no <EnclaveConfiguration>")

    def number(element: str) -> int | None:
        if not (found := re.search(rf"<{element}\s*>([^<]*)", text)):
            return None
        digits = found[1].strip().lower()
        if not re.fullmatch(r"0x[0-9a-f]{1,16}|[0-9]{1,20}", digits):
            raise refusal(f"its {element} is not a number")
        return int(digits, 16 if "x" in digits else 10)

    has_one_tcs = number("TCSNum") == 1 and (number("TCSMaxNum") or 1) == 1
    return Configuration(path, number("TCSPolicy") == 0, has_one_tcs)


def find_configuration(edl: str, named: str | None = None) -> Configuration | None:
    """The file that is `named`, or else the one beside `edl`. Raises Problem for the former only.

    A file named after `edl` comes first, and one named after another EDL file never counts. Among
    equals the strictest wins, since any of them may be the one that is built.
    """
    if named is not None:
        return read_configuration(named)
    try:
        files = sorted(Path(edl).parent.iterdir())
    except OSError:
        return None
    enclaves = {file.stem.lower() for file in files if file.suffix.lower() == ".edl"}
    own, unclaimed = [], []
    for file in (file for file in files if file.suffix.lower() == ".xml"):
        owners = [name for name in enclaves if _is_named_after(file, name)]
        with suppress(Problem):  # most likely some other kind of XML
            if not owners:
                unclaimed.append(read_configuration(str(file)))
            elif max(owners, key=len) == Path(edl).stem.lower():
                own.append(read_configuration(str(file)))
    return max(own or unclaimed, key=lambda item: (item.is_bound, item.has_one_tcs), default=None)


def _is_named_after(file: Path, enclave: str) -> bool:
    return file.name.lower().startswith((f"{enclave}.", f"{enclave}_", f"{enclave}-"))
