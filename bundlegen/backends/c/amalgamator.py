"""Joins the runtime's modules into one text, since a build compiles only the generated files.

Each side's manifest.ini says which modules a feature needs. Of the preprocessor's work, two things
are done here: the runtime's own includes, and `#if` on one switch. Anything that might mean
something else once the files are joined is refused.
"""

import configparser
import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from bundlegen.model.interface import Side
from bundlegen.resources import RUNTIME

# In the order in which they build on one another.
_FOLDERS = ("include", "base", "abi", "port", "marshal", "transport", "bundle", "enclave", "host")
_MANIFESTS = {Side.TRUSTED: "enclave/manifest.ini", Side.UNTRUSTED: "host/manifest.ini"}

_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*?)\s*")
_INCLUDE_GUARD = re.compile(r"[^#]*#ifndef (\w+)\n#define \1\n")
_SWITCH = re.compile(r"\bBUNDLEGEN_(HAS_\w+|IN_ENCLAVE|AMALGAMATED)\b")
_SYSTEM_HEADER = re.compile(r'<[\w./]+>|"sgx_\w+\.h"')
_OPENING_COMMENT = re.compile(r"/\*(.*?)(?:\.\s|\*/)", re.DOTALL)


class AmalgamationError(Exception):
    """A fault in the runtime's sources or manifests, never in a user's input."""


class Part(NamedTuple):
    path: str  # of a module, without an extension
    summary: str


class Runtime(NamedTuple):
    text: str
    parts: list[Part]


@dataclass
class _Conditional:
    is_ours: bool  # it tests a switch, and is settled here
    is_on: bool = True
    is_include_guard: bool = False
    has_else: bool = False


@cache
def _files() -> dict[str, str]:
    paths = sorted(path for folder in _FOLDERS for path in (RUNTIME / folder).rglob("*"))
    return {
        path.relative_to(RUNTIME).as_posix(): path.read_text(encoding="utf-8")
        for path in paths
        if path.suffix in (".h", ".c", ".ini")
    }


@cache
def runtime_tag() -> str:
    """Changes with any change to the runtime. Its shared symbols end in it."""
    return "0x" + hashlib.sha256("".join(_files().values()).encode()).hexdigest()[:8]


def runtime_for(side: Side, features: Collection[str]) -> Runtime:
    """`features` are sections of the side's manifest."""
    return amalgamate(_files(), _MANIFESTS[side], features, side is Side.TRUSTED)


def files_by_feature(side: Side) -> dict[str, list[str]]:
    """What each section of the side's manifest lists, without what it needs."""
    sections = _read_manifest(_files(), _MANIFESTS[side])
    return {
        feature: [
            name
            for module in sections[feature].get("modules", "").split()
            for name in _files_of(module, _files())
        ]
        for feature in sections.sections()
    }


def public_headers(names: Iterable[str]) -> str:
    """These files with all that they include, for a generated header."""
    joiner = _Joiner(_files(), _files(), {})
    for name in names:
        joiner.add(name)
    return joiner.text


def amalgamate(
    files: Mapping[str, str], manifest: str, features: Collection[str], in_enclave: bool
) -> Runtime:
    sections = _read_manifest(files, manifest)
    chosen = list(dict.fromkeys(["always", *features]))
    for feature in chosen:
        if feature not in sections:
            raise AmalgamationError(f"{manifest} has no feature `{feature}`")
        chosen += [
            need for need in sections[feature].get("needs", "").split() if need not in chosen
        ]
    switches = {f"HAS_{name.upper()}": name in chosen for name in sections.sections()}
    switches |= {"IN_ENCLAVE": in_enclave, "AMALGAMATED": True}

    listed = (sections[name].get("modules", "") for name in sections.sections() if name in chosen)
    modules = list(dict.fromkeys(module for names in listed for module in names.split()))
    wanted = [name for module in modules for name in _files_of(module, files)]
    wanted.sort(key=lambda name: _FOLDERS.index(name.partition("/")[0]))
    joiner = _Joiner(files, wanted, switches)
    for name in wanted:
        joiner.add(name)
    first_files: dict[str, str] = {}
    for name in joiner.pieces:
        first_files.setdefault(name[:-2], name)
    parts = [Part(module, _summary(name, files[name])) for module, name in first_files.items()]
    return Runtime(joiner.text, parts)


def _read_manifest(files: Mapping[str, str], manifest: str) -> configparser.ConfigParser:
    sections = configparser.ConfigParser()
    sections.read_string(files[manifest], manifest)
    for section in sections.values():
        if unknown := section.keys() - {"needs", "modules"}:
            raise AmalgamationError(f"{manifest}: `{min(unknown)}` is not understood")
    return sections


def _files_of(module: str, files: Mapping[str, str]) -> list[str]:
    found = [name for name in (f"{module}.h", f"{module}.c") if name in files]
    if not found:
        raise AmalgamationError(f"the manifest lists `{module}`, which has no file")
    return found


def _summary(name: str, text: str) -> str:
    if not (comment := _OPENING_COMMENT.match(text)):
        raise AmalgamationError(f"{name} does not start with a comment that says what it is")
    return " ".join(word for word in comment[1].split() if word != "*") + "."


class _Joiner:
    """Puts each file after those that it includes, so that every file stays in one piece."""

    def __init__(
        self, files: Mapping[str, str], allowed: Collection[str], switches: Mapping[str, bool]
    ) -> None:
        self._files, self._allowed, self._switches = files, allowed, switches
        self._open: list[str] = []
        self.pieces: dict[str, str] = {}

    @property
    def text(self) -> str:
        return "".join(
            f"/* ---- {name} ---- */\n\n{text}\n\n" for name, text in self.pieces.items()
        )

    def add(self, name: str) -> None:
        if name in self._open:
            raise AmalgamationError(f"{' includes '.join([*self._open, name])}: a cycle")
        if name not in self.pieces:
            self._open.append(name)
            text = "\n".join(self._kept_lines(name))
            self.pieces[name] = re.sub(r"\n{3,}", "\n\n", text).strip("\n")
            self._open.pop()

    def _kept_lines(self, name: str) -> Iterator[str]:
        conditionals: list[_Conditional] = []
        opens_guard = bool(_INCLUDE_GUARD.match(self._files[name]))
        for number, line in enumerate(self._files[name].splitlines(), 1):
            directive = _DIRECTIVE.fullmatch(line)
            try:
                if directive:
                    is_kept = self._follow(directive[1], directive[2], conditionals, opens_guard)
                    opens_guard = False
                else:
                    is_kept = all(each.is_on for each in conditionals)
                if is_kept and (switch := _SWITCH.search(line)):
                    raise AmalgamationError(f"{switch[0]} may stand only as `#if {switch[0]}`")
            except AmalgamationError as error:
                raise AmalgamationError(f"{name}:{number}: {error}") from None
            if is_kept:
                yield line
        if conditionals:
            raise AmalgamationError(f"{name}: an #if has no #endif")

    def _follow(
        self, word: str, rest: str, conditionals: list[_Conditional], opens_guard: bool
    ) -> bool:
        """Gives whether the directive stays in the text."""
        is_reached = all(each.is_on for each in conditionals)
        if word == "if" and (switch := _SWITCH.fullmatch(rest)):
            if switch[1] not in self._switches:
                raise AmalgamationError(f"{rest} is no switch of this side's manifest")
            conditionals.append(_Conditional(is_ours=True, is_on=self._switches[switch[1]]))
            return False
        if word in ("if", "ifdef", "ifndef"):
            conditionals.append(_Conditional(False, is_include_guard=opens_guard))
            return is_reached
        if word == "endif" and conditionals:
            return not conditionals.pop().is_ours and is_reached
        if word == "else" and conditionals:
            innermost = conditionals[-1]
            if innermost.has_else:
                raise AmalgamationError("a second #else")
            innermost.has_else, innermost.is_include_guard = True, False
            if innermost.is_ours:
                innermost.is_on = not innermost.is_on
            return is_reached and not innermost.is_ours
        if word == "include":
            return is_reached and self._include(rest, conditionals)
        if word in ("define", "undef", "error", "pragma"):
            return is_reached and (word, rest) != ("pragma", "once")
        raise AmalgamationError(f"`#{word}` is not understood here")

    def _include(self, header: str, conditionals: list[_Conditional]) -> bool:
        if _SYSTEM_HEADER.fullmatch(header):
            return True
        if header.strip('"') not in self._allowed:
            raise AmalgamationError(f"{header} is no part of the features that are on")
        if not all(each.is_ours or each.is_include_guard for each in conditionals):
            raise AmalgamationError(f"{header} is included under a condition that is no switch")
        self.add(header.strip('"'))
        return False
