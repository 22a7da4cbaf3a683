"""Guesses from its declaration that a function must stay on the thread that calls it."""

import re

from bundlegen.model.interface import Function, Side

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_TIES = {
    "may hold a lock from one call to the next": "lock unlock trylock rdlock wrlock rwlock "
    "spinlock mutex acquire critical",
    "may depend on the thread that calls it": "thread threads pthread tcs tid gettid "
    "getspecific setspecific",
    "may fork, end the process or handle signals": "fork vfork exec execv execve execvp exit abort "
    "signal sigaction sigprocmask sigmask raise exception longjmp",
}
_BLOCKING = (
    "wait timedwait waitpid sleep usleep nanosleep join cond sem semaphore futex barrier "
    "accept poll epoll main loop serve worker producer consumer"
)
_BLOCKING_OCALLS = "select pause recv recvfrom recvmsg connect flock system"
_EFFECTS = (
    "seek lseek fseek open fopen close fclose read pread fread write pwrite fwrite send recv "
    "unlink remove rename delete create mkdir truncate ftruncate sync fsync flush fflush fcntl "
    "ioctl lock unlock set put store print printf log free malloc alloc mmap munmap sleep wait "
    "openat opendir closedir readdir readv writev preadv pwritev unlinkat renameat mkdirat rmdir "
    "link linkat symlink symlinkat fdatasync dup socket bind listen accept connect shutdown sendto "
    "sendmsg recvfrom recvmsg setsockopt kill raise yield nanosleep usleep errno"
)
_LOCK_TYPE = re.compile(r"\b(sgx_thread_\w+|sgx_spinlock_t|pthread_\w+|sem_t)$")
_TIE_COMMENT = re.compile(r"thread[- _]local|per[- ]thread|(same|calling) thread", re.I)
_BLOCKING_COMMENT = re.compile(r"blocks (until|for)|never returns", re.I)
_ERROR_READER = re.compile(r"\b(last err(or)?|err (get|peek) error)\b")


def reads_error_of_earlier_calls(function: Function) -> bool:
    words = words_of(function.name)
    if "errno" in words:
        return function.side is Side.TRUSTED  # the host's errno follows an ocall to its worker
    return bool(_ERROR_READER.search(" ".join(words)))


def sign_of_tie(function: Function) -> str | None:
    if reads_error_of_earlier_calls(function):
        return "its name suggests that it reads an error kept for each thread"
    for danger, words in _TIES.items():
        if sign := _in_name(function, words, danger):
            return sign
    for parameter in function.parameters:
        if _LOCK_TYPE.search(parameter.type.base):
            return f"it takes a `{parameter.type.base}`, which ties it to a thread"
    return _in_comment(function, _TIE_COMMENT)


def sign_of_blocking(function: Function) -> str | None:
    words = _BLOCKING if function.side is Side.TRUSTED else f"{_BLOCKING} {_BLOCKING_OCALLS}"
    sign = _in_name(function, words, "may block or run for long")
    return sign or _in_comment(function, _BLOCKING_COMMENT)


def sign_of_effect(function: Function) -> str | None:
    """A cache hit would skip that effect, however alike the results are."""
    return _in_name(function, _EFFECTS, "has an effect")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _in_name(function: Function, words: str, danger: str) -> str | None:
    word = next((word for word in words_of(function.name) if word in words.split()), None)
    return f"`{word}` in its name suggests that it {danger}" if word else None


def _in_comment(function: Function, pattern: re.Pattern[str]) -> str | None:
    said = pattern.search(function.comment)
    return f'its comment says "{said.group()}"' if said else None
