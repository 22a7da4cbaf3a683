"""Turns the flags of a project's compiler into those that clang needs to read the source alike."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise

from bundlegen.suggest.results import SuggestError

MAX_RESPONSE_DEPTH = 16
DECLARATIONS_FIRST = "-Wdeclaration-after-statement"  # kept, since new code should heed it

# Only what decides a source's meaning is passed on: nothing that writes a file or loads a plugin.
_FOLDERS = ("-I", "-isystem", "-iquote", "-idirafter")
_WITH_VALUE = (
    *_FOLDERS,
    *("-D", "-U", "-x", "-include", "-imacros", "--sysroot", "-isysroot"),
    *("-iprefix", "-iwithprefixbefore", "-iwithprefix"),
)
_KEPT = re.compile(
    r"--?std=.*|-ansi|-nostdinc(\+\+)?|-undef|-trigraphs|-O.*|-pthread|-stdlib=.*|-m.*"
    r"|-f(no-)?(freestanding|ms-extensions|(un)?signed-char|short-\w+|pack-struct.*|exceptions|rtti"
    r"|openmp|builtin.*|gnu89-inline|common|wrapv|pic|PIC|pie|PIE|char8_t|coroutines|fast-math"
    r"|access-control|operator-names|asm|gnu-keywords|threadsafe-statics|strict-aliasing"
    r"|(template|constexpr)-depth.*)"
)
_DROPPED_WITH_VALUE = (
    *("-o", "-MF", "-MT", "-MQ", "-Xclang", "-Xlinker", "-Xassembler", "-mllvm", "-include-pch"),
    "--param",
)
_LONG_FORMS = {
    "--include": "-include",
    "--include-directory": "-I",
    "--define-macro": "-D",
    "--undefine-macro": "-U",
    "--language": "-x",
    "--sysroot": "--sysroot",
}
# The SDK's libc++ is configured only for gcc.
_FOR_SDK_LIBCXX = ("-include", "__sgx", "-D_LIBCPP_HAS_NO_VENDOR_AVAILABILITY_ANNOTATIONS")
# What glibc's headers leave in a file that gcc has preprocessed.
_FOR_PREPROCESSED = (
    *("-D_Float32=float", "-D_Float64=double", "-D_Float32x=double", "-D_Float64x=long double"),
    *("-D_Float128=__float128", "-D__malloc__(...)=__malloc__"),
)
_PREPROCESSED = {"cpp-output": "c", "c++-cpp-output": "c++"}
_GCC_HEADERS = re.compile(r".*/lib(64)?/gcc/[^/]+/[^/]+/include/?")


def reading_flags(words: Iterable[str], directory: str) -> Iterator[str]:
    """A flag that has a value comes out as two words."""
    rest = _expanded(words, directory, 0)
    for word in rest:
        name, has_value, value = word.partition("=")
        if name in _LONG_FORMS:
            yield from (_LONG_FORMS[name], value if has_value else next(rest, ""))
        elif word in _DROPPED_WITH_VALUE:
            next(rest, None)
        elif flag := next((flag for flag in _WITH_VALUE if word.startswith(flag)), None):
            yield from (flag, word.removeprefix(flag) or next(rest, ""))
        elif _KEPT.fullmatch(word):
            yield word
        elif word.replace("-Werror=", "-W") == DECLARATIONS_FIRST:
            yield DECLARATIONS_FIRST


def _expanded(words: Iterable[str], directory: str, depth: int) -> Iterator[str]:
    """With response files read, and the preprocessor's flags unwrapped."""
    for word in words:
        if word.startswith("@"):
            yield from _expanded(_response(word[1:], directory, depth), directory, depth + 1)
        elif word.startswith("-Wp,"):
            yield from word.split(",")[1:]
        elif word != "-Xpreprocessor":
            yield word


def _response(name: str, directory: str, depth: int) -> list[str]:
    if depth == MAX_RESPONSE_DEPTH:
        raise SuggestError(f"response files nest more than {MAX_RESPONSE_DEPTH} deep at {name}")
    try:
        with open(os.path.join(directory, name), errors="surrogateescape") as stream:
            return shlex.split(stream.read())
    except (OSError, ValueError) as failure:
        raise SuggestError(f"cannot read the response file {name}: {failure}") from None


def values_of(flags: tuple[str, ...], names: tuple[str, ...]) -> list[str]:
    return [value for name, value in pairwise(flags) if name in names]


def include_folders(flags: tuple[str, ...], directory: str) -> list[str]:
    return [os.path.normpath(os.path.join(directory, path)) for path in values_of(flags, _FOLDERS)]


def as_c_flags(flags: tuple[str, ...]) -> Iterator[str]:
    """Without the choice of a language, and without the SDK's C++ library."""
    words = iter(flags)
    for word in words:
        value = [next(words)] if word in _WITH_VALUE else []
        if word != "-x" and not (word in _FOLDERS and os.path.basename(value[0]) == "libcxx"):
            yield from (word, *value)


def for_clang(flags: tuple[str, ...], language: str, directory: str, headers: str) -> list[str]:
    """`headers` is clang's own folder, which takes the place of gcc's."""
    words = [headers if _GCC_HEADERS.fullmatch(word) else word for word in flags]
    plain = _PREPROCESSED.get(language, language)
    # gcc only warns of a standard that is the other language's.
    words = [w for w in words if not re.match("--?std=", w) or ("++" in w) == (plain == "c++")]
    if language in _PREPROCESSED:
        words += _FOR_PREPROCESSED
    folders = include_folders(flags, directory)
    if language == "c++" and any(os.path.isfile(os.path.join(f, "__sgx")) for f in folders):
        words[:0] = _FOR_SDK_LIBCXX
    # Fortified functions do the same as plain ones, under names that LLVM cannot describe.
    return [*words, "-U_FORTIFY_SOURCE", "-x", plain]
