"""Turns the tracer's return addresses into the table `frames`, with addr2line."""

import os
import re
import sqlite3
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from bundlegen.model.reserved import GENERATED_SUFFIXES
from bundlegen.profile.evidence import Frame
from bundlegen.profile.schema import OCALL
from bundlegen.profile.spool import Notes
from bundlegen.profile.symbols import ecall_names, has_symbols

MOST_FRAMES = 8
_UNKNOWN = Frame(None, None, None)
# The runtime, and the way out of an enclave.
_RUNTIME = re.compile(r"(sgx_)?bundlegen_\w+|sgx_ocall(_switchless)?|__morestack")
# These make a call for another thread or an earlier moment, so their callers are not its site.
_FOR_ANOTHER = re.compile(r"bundlegen_(home_follow|home_forward|transition_enter_nested)")
_PLACE = re.compile(r"(.+):([1-9]\d*)( \(discriminator \d+\))?")
_COMPILERS_SUFFIX = re.compile(r"( \[clone [^]]*\])+$|(?<=\w)\.[\w.]+$")


class _Address(NamedTuple):
    file: str
    offset: int  # of a return address


class _Function(NamedTuple):
    side: str
    name: str
    enclave_file: str


def store_stacks(database: sqlite3.Connection, notes: Notes) -> dict[int, int]:
    """Stores each distinct stack once. Gives its id for each of the tracer's numbers."""
    rows = database.execute(
        """SELECT functions.id, side, ifnull(name, ''), enclave
        FROM functions JOIN enclaves ON enclaves.id = enclave"""
    )
    functions = {
        key: _Function(side, name, notes["image"].get(enclave, (0, 0, ""))[2])
        for key, side, name, enclave in rows
    }
    walks = dict(_walks(notes, functions))
    offsets = defaultdict(set)
    for _, addresses in walks.values():
        for file, offset in addresses:
            offsets[file].add(offset)
    remarks = []
    if notes["crowded"]:
        remarks.append("some call sites are missing: the tracer ran out of room for stacks")
    try:
        places = {file: _resolve(file, offsets[file]) for file in offsets}
    except OSError as failure:
        remarks.append(f"call sites are missing: addr2line did not run ({failure.strerror})")
        walks = {}
    database.executemany("INSERT INTO remarks VALUES (?)", [(text,) for text in remarks])

    ids: dict[tuple[Frame, ...], int] = {}
    by_leaf = {}
    for leaf, (function, addresses) in walks.items():
        frames = [f for file, at in addresses for f in places[file].get(at) or [_UNKNOWN]]
        if site := _site(frames, function):
            by_leaf[leaf] = ids.setdefault(site, len(ids) + 1)
    database.executemany(
        "INSERT INTO frames VALUES (?, ?, ?, ?, ?)",
        (
            (stack, depth, frame.function, frame.file, frame.line)
            for site, stack in ids.items()
            for depth, frame in enumerate(site)
        ),
    )
    return by_leaf


def _walks(
    notes: Notes, functions: dict[int, _Function]
) -> Iterator[tuple[int, tuple[_Function, list[_Address]]]]:
    """A node's parent is the frame that it called, or at last the function."""
    nodes = notes["frame"] | notes["leaf"]
    for leaf in notes["leaf"]:
        number, path = leaf, []
        while number in nodes:
            number, offset, file = nodes[number]
            path.append((file, offset))
        function = functions[number]
        addresses = [
            _Address(function.enclave_file if file == "enclave" else file, offset)
            for file, offset in reversed(path)
            if file
        ]
        yield leaf, (function, addresses)


def _resolve(file: str, offsets: Collection[int]) -> dict[int, list[Frame]]:
    """The frames at each return address: more than one where functions were inlined."""
    # In a stripped file, addr2line would give the name of whichever exported function is nearest.
    if not (os.path.isabs(file) and has_symbols(file)):
        return {}
    output = subprocess.run(
        ["addr2line", "--addresses", "--functions", "--inlines", "--demangle", "--exe", file],
        input="".join(f"{offset - 1:#x}\n" for offset in offsets),
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, "DEBUGINFOD_URLS": ""},
    ).stdout
    _, *parts = re.split(r"(?m)^(0x[0-9a-f]+)\n", output)
    frames = {}
    for address, text in zip(parts[::2], parts[1::2], strict=True):
        lines = text.split("\n")
        frames[int(address, 16) + 1] = list(map(_frame, lines[::2], lines[1::2]))
    return frames


def _frame(name: str, place: str) -> Frame:
    function = None if name == "??" else _COMPILERS_SUFFIX.sub("", name)
    if (found := _PLACE.fullmatch(place)) and found[1] != "??":
        return Frame(function, os.path.normpath(found[1]), int(found[2]))
    return Frame(function, None, None)


def _site(frames: Sequence[Frame], function: _Function) -> tuple[Frame, ...]:
    """The user's own frames: from the stub's caller to `main`, or to the body of the ecall."""
    inner = list(takewhile(lambda frame: _RUNTIME.fullmatch(frame.function or ""), frames))
    for name in (frame.function or "" for frame in inner):
        if _FOR_ANOTHER.match(name) or (function.side == OCALL and "_stream" in name):
            return ()
    frames = frames[len(inner) :]
    if frames and _is_stub(frames[0], function):
        frames = frames[1:]
    bridges = {f"sgx_{name}" for name in ecall_names(function.enclave_file).values()}
    site: list[Frame] = []
    for frame in frames[:MOST_FRAMES]:
        if frame.function in bridges or _RUNTIME.fullmatch(frame.function or ""):
            break
        site.append(frame)
        if frame.function == "main":
            break
    while site and site[-1] == _UNKNOWN:
        site.pop()
    return tuple(site)


def _is_stub(frame: Frame, function: _Function) -> bool:
    """There may be none, since a stub that ends with its call leaves no frame."""
    if frame.file and not frame.file.endswith(("_u.c", "_t.c")):
        return False
    suffixes = "|".join(GENERATED_SUFFIXES)
    pattern = rf"(\w+_)?{re.escape(function.name)}(_({suffixes}))?"
    return bool(frame.file or re.fullmatch(pattern, frame.function or ""))
