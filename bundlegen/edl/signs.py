"""Signs in its declaration that a function must stay on the thread that calls it."""

import re

from bundlegen.model.interface import Function, Side

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LOCKS = "may hold a lock from one call to the next"
_BLOCKS = "may block or run for long"
_SIGNS = {
    _LOCKS: "lock unlock trylock rdlock wrlock rwlock spinlock mutex acquire critical",
    "may depend on the thread that calls it": "thread threads pthread tcs tid gettid "
    "getspecific setspecific errno",
    _BLOCKS: "wait timedwait waitpid sleep usleep nanosleep join cond sem semaphore futex barrier "
    "accept poll epoll main loop serve worker producer consumer",
    "may fork, end the process or handle signals": "fork vfork exec execv execve execvp exit abort "
    "signal sigaction sigprocmask sigmask raise exception longjmp",
}
_OCALL_SIGNS = {_BLOCKS: "select pause recv recvfrom recvmsg connect flock system"}
_LOCK_TYPE = re.compile(r"\b(sgx_thread_\w+|sgx_spinlock_t|pthread_\w+|sem_t)$")
_COMMENT = re.compile(
    r"thread[- _]local|per[- ]thread|(same|calling) thread|blocks (until|for)|never returns", re.I
)
_ERROR_READER = re.compile(r"\b(errno|last err(or)?|err (get|peek) error)\b")


def reads_error_of_earlier_calls(function: Function) -> bool:
    return bool(_ERROR_READER.search(" ".join(_words(function.name))))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def sign_of_tie(function: Function) -> str | None:
    if reads_error_of_earlier_calls(function):
        return "its name suggests that it reads an error kept for each thread"
    signs = [*_SIGNS.items(), *(_OCALL_SIGNS.items() if function.side is Side.UNTRUSTED else ())]
    for word in _words(function.name):
        for danger, words in signs:
            if word in words.split():
                return f"`{word}` in its name suggests that it {danger}"
    for parameter in function.parameters:
        if _LOCK_TYPE.search(parameter.type.base):
            return f"it takes a `{parameter.type.base}`, which ties it to a thread"
    if said := _COMMENT.search(function.comment):
        return f'its comment says "{said.group()}"'
    return None
