"""What well-known functions without a visible body do."""

import re
from enum import Enum

from bundlegen.suggest.tree import name_of


class Work(Enum):
    """The values finish the phrase "`f` ..."."""

    PURE = "only reads its arguments"
    FILLS = "writes through its first argument"
    MEMORY = "allocates or frees memory"
    OUTPUT = "does I/O"
    INPUT = "reads input"
    CLOCK = "reads the clock or sleeps"
    LOCK = "takes a lock"
    UNLOCK = "releases a lock"
    THREAD = "starts or joins a thread"
    WAIT = "waits for another thread"
    IDENTITY = "depends on the calling thread"
    END = "does not return"
    CROSSING = "makes enclave calls of its own"
    UNKNOWN = "is a call whose effects are unknown"


_PATTERNS = {
    Work.PURE: r"strn?len|strn?(case)?cmp|memcmp|(str|mem)r?chr|strstr|wcslen|l{0,2}abs|expect"
    r"|(fabs|sqrt|pow|floor|ceil|fmin|fmax)f?|(hton|ntoh)[sl]|bswap\d+|popcountl*"
    r"|sgx_is_(within|outside)_enclave"
    r"|std::(.*(string|vector|array).*::(size|length|empty|c_str|data)|min|max|abs)",
    Work.FILLS: r"mem(cpy|move|set)(_s)?|strn?(cpy|cat)|v?sn?printf|bzero",
    Work.MEMORY: r"(std::)?(malloc|calloc|realloc|free|strdup|aligned_alloc)",
    Work.OUTPUT: r"(std::)?(v?[fd]?printf|f?puts|f?putc|putchar|perror|fflush|fwrite|syslog)"
    r"|p?write|send(to|msg)?|f?open|f?close|fsync|std::.*operator<<",
    Work.INPUT: r"(std::)?(f?scanf|f?gets|f?getc|getchar|getline|fread)|p?read|recv(from|msg)?"
    r"|accept|poll|select|std::.*operator>>",
    Work.CLOCK: r"(std::)?(clock|time)|clock_gettime|gettimeofday|(u|nano)?sleep|std::chrono.*now",
    Work.LOCK: r"(pthread|sgx)_\w*_(try|rd|wr|timed)?lock|mtx_lock|std::.*mutex.*::(try_)?lock",
    Work.UNLOCK: r"(pthread|sgx)_\w*_(rd|wr)?unlock|mtx_unlock|std::.*mutex.*::unlock",
    Work.THREAD: r"(pthread|thrd)_(create|join)|fork|std::(j?thread::.*|async)",
    Work.WAIT: r"\w+_(cond|barrier)_(timed)?wait|sem_wait|std::condition_variable.*::wait.*",
    Work.IDENTITY: r"pthread_([gs]etspecific|self)|sgx_thread_self|__errno_location",
}
_KNOWN = [(work, re.compile(pattern)) for work, pattern in _PATTERNS.items()]


def work_of(key: str) -> Work:
    name = name_of(key).removeprefix("__builtin_")
    return next((work for work, pattern in _KNOWN if pattern.fullmatch(name)), Work.UNKNOWN)
