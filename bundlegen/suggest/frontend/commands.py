"""How each source is compiled: from compile_commands.json, or from flags."""

import json
import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bundlegen.suggest.frontend.flags import reading_flags, values_of
from bundlegen.suggest.results import SuggestError

_LANGUAGES = {
    ".c": "c",
    ".i": "cpp-output",
    ".ii": "c++-cpp-output",
    **dict.fromkeys((".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP"), "c++"),
}
_AS_CXX = {"c": "c++", "cpp-output": "c++-cpp-output"}
_LAUNCHERS = ("ccache", "sccache", "distcc")


@dataclass(frozen=True, slots=True)
class Command:
    file: str  # absolute
    directory: str
    flags: tuple[str, ...]
    is_cxx_driver: bool = False
    fault: str = ""  # why its flags could not be read

    @property
    def language(self) -> str | None:
        """As `-x` names it; None for anything but C and C++."""
        chosen = values_of(self.flags, ("-x",))[-1:]
        if chosen and chosen != ["none"]:
            return chosen[0] if chosen[0] in _LANGUAGES.values() else None
        language = _LANGUAGES.get(os.path.splitext(self.file)[1])
        return _AS_CXX.get(language or "", language) if self.is_cxx_driver else language


def commands_from_flags(sources: Iterable[str], flags: Sequence[str] = ()) -> list[Command]:
    kept = tuple(reading_flags(flags, os.getcwd()))
    files = dict.fromkeys(os.path.realpath(source) for source in sources)
    return [Command(file, os.getcwd(), kept) for file in files]


def commands_from_database(*builds: str) -> list[Command]:
    """Each is compile_commands.json or its folder. A file is read once for each set of flags."""
    return list(dict.fromkeys(command for build in builds for command in _read_database(build)))


def _read_database(build: str) -> list[Command]:
    path = os.path.join(build, "compile_commands.json") if os.path.isdir(build) else build
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as stream:
            entries = json.load(stream)
        if not isinstance(entries, list):
            raise ValueError("it holds no list")
        commands = [_from_entry(entry, os.path.dirname(os.path.abspath(path))) for entry in entries]
    except OSError as failure:
        raise SuggestError(
            f"cannot read {path}: {failure.strerror}\n"
            "CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON; for make, use `bear -- make`"
        ) from None
    except KeyError as failure:
        raise SuggestError(f"{path} has an entry without {failure}") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as failure:
        raise SuggestError(f"{path} is not a compilation database: {failure}") from None
    if not any(command.language for command in commands):
        raise SuggestError(f"{path} lists no C or C++ source")
    return commands


def _from_entry(entry: dict[str, str], base: str) -> Command:
    directory = os.path.join(base, entry["directory"])
    file = os.path.realpath(os.path.join(directory, entry["file"]))
    words = list(entry.get("arguments") or shlex.split(entry["command"]))
    compiler = next((word for word in words if os.path.basename(word) not in _LAUNCHERS), "")
    is_cxx_driver = "++" in os.path.basename(compiler)
    try:
        return Command(file, directory, tuple(reading_flags(words[1:], directory)), is_cxx_driver)
    except SuggestError as failure:
        return Command(file, directory, (), is_cxx_driver, str(failure))
