"""How each source is compiled: from compile_commands.json, or from flags."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bundlegen.suggest.results import SuggestError

_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C")
_LAUNCHERS = ("ccache", "sccache", "distcc")
# Only what decides how a source reads is passed on: nothing that writes a file or loads a plugin.
_WITH_VALUE = (
    *("-I", "-D", "-U", "-x", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"),
    *("--sysroot", "-isysroot"),
)
_KEPT = (
    *("-std=", "--std=", "-nostdinc", "-O", "-m32", "-m64", "-march=", "-mavx", "-msse", "-mssse"),
    *("-maes", "-mpclmul", "-mrd", "-mbmi", "-msha", "-mfma", "-pthread", "-ansi", "-stdlib="),
    *("-ffreestanding", "-fms-extensions", "-funsigned-char", "-fsigned-char", "-fshort-"),
    *("-fno-exceptions", "-fno-rtti", "-fopenmp", "-fno-builtin"),
)
_DROPPED_WITH_VALUE = ("-o", "-MF", "-MT", "-MQ", "-Xclang", "-Xlinker", "-mllvm", "-include-pch")


@dataclass(frozen=True, slots=True)
class Command:
    file: str  # absolute
    directory: str
    flags: tuple[str, ...]


def commands_from_flags(sources: Iterable[str], flags: Sequence[str] = ()) -> list[Command]:
    kept = tuple(_reading_flags(flags))
    files = dict.fromkeys(os.path.realpath(source) for source in sources)
    return [Command(file, os.getcwd(), kept) for file in files]


def commands_from_database(build: str) -> list[Command]:
    """`build` is compile_commands.json or its folder. A file listed twice is read once."""
    path = os.path.join(build, "compile_commands.json") if os.path.isdir(build) else build
    commands: dict[str, Command] = {}
    try:
        with open(path, encoding="utf-8", errors="surrogateescape") as stream:
            entries = json.load(stream)
        if not isinstance(entries, list):
            raise ValueError("it holds no list")
        for entry in entries:
            command = _from_entry(entry, os.path.dirname(os.path.abspath(path)))
            if command.file.endswith(_SUFFIXES):
                commands.setdefault(command.file, command)
    except OSError as failure:
        raise SuggestError(
            f"cannot read {path}: {failure.strerror}\n"
            "CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON; for make, use `bear -- make`"
        ) from None
    except KeyError as failure:
        raise SuggestError(f"{path} has an entry without {failure}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as failure:
        raise SuggestError(f"{path} is not a compilation database: {failure}") from None
    if not commands:
        raise SuggestError(f"{path} lists no C or C++ source")
    return list(commands.values())


def _from_entry(entry: dict[str, str], base: str) -> Command:
    directory = os.path.join(base, entry["directory"])
    file = os.path.realpath(os.path.join(directory, entry["file"]))
    words = list(entry.get("arguments") or shlex.split(entry["command"]))
    compiler = next((word for word in words if os.path.basename(word) not in _LAUNCHERS), "")
    language = ("-x", "c++") if "++" in os.path.basename(compiler) else ()
    return Command(file, directory, (*language, *_reading_flags(words[1:])))


def _reading_flags(flags: Iterable[str]) -> Iterator[str]:
    words = iter(flags)
    for word in words:
        if word in _DROPPED_WITH_VALUE:
            next(words, None)
        elif word in _WITH_VALUE:
            yield from (word, next(words, ""))
        elif word.startswith(_WITH_VALUE + _KEPT):
            yield word
