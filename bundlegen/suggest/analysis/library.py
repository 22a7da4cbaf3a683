"""What well-known functions do, where LLVM cannot say. Any that is in neither is unknown."""

import re
from functools import cache
from typing import NamedTuple

from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.program import External


class Behaviour(NamedTuple):
    # A letter for each argument, the last standing for the rest: it is only `r`ead through, also
    # `w`ritten through, also `k`ept or returned, or not followed (`-`).
    arguments: str
    traits: tuple[Trait, ...] = ()
    locks: int = 0  # 1 if it takes the lock that its first argument points to, -1 if it releases it
    follows: str = "-"  # what it does through the pointers that it finds in memory: `r` or `w`

    def use_of(self, position: int) -> str:
        return self.arguments[min(position, len(self.arguments) - 1)]


_OWNED = (Trait.LOCKS, Trait.SYNCHRONISES)
_WAITS = (Trait.WAITS, Trait.SYNCHRONISES)
_OUTPUT = (Trait.IO,)
_INPUT = (Trait.IO, *_WAITS)
_UNKNOWN = Behaviour("k", (Trait.UNKNOWN,))

_TABLE = {
    # Memory and text
    r"v?snprintf|v?sprintf|mem(cpy|move|set)_s|bzero|explicit_bzero": Behaviour("w"),
    r"wcslen|strnlen|consttime_memequal|l{0,2}abs|(hton|ntoh)[sl]": Behaviour("r"),
    r"sgx_is_(within|outside)_enclave": Behaviour("-"),
    r"llvm\.(va_\w+|stacksave|stackrestore|eh\.typeid\.for)(\.\w+)?": Behaviour("w"),
    r"_Zn[wa]m": Behaviour("-", (Trait.ALLOCATES, Trait.EXITS)),
    r"_Zd[la]Pvm?": Behaviour("w", (Trait.ALLOCATES,)),
    r"sgx_sha(1|256|384)_msg|sgx_rijndael128GCM_(en|de)crypt": Behaviour("w", (Trait.ALLOCATES,)),
    # The parts of C++'s containers that are not in headers
    r"_ZSt18_Rb_tree_(in|de)crementP\w+": Behaviour("k", follows="r"),
    r"_ZSt\d+_Rb_tree_(insert_and_rebalance|rebalance_for_erase)\w+": Behaviour("k", follows="w"),
    r"_ZNKSt8__detail20_Prime_rehash_policy\w+": Behaviour("w-"),
    r"_ZNSt3__112__next_primeEm": Behaviour("-", (Trait.EXITS,)),
    r"_ZSt11_Hash_bytesPKvmm": Behaviour("r-"),
    # Input and output
    r"v?printf": Behaviour("rw", _OUTPUT),
    r"v?[fd]printf": Behaviour("-rw", _OUTPUT),
    r"f?puts|fwrite|perror": Behaviour("r-", _OUTPUT),
    r"f?putc|putchar|fflush": Behaviour("-", _OUTPUT),
    r"p?write(64)?|send|fsync|close": Behaviour("r", _INPUT),
    r"lseek(64)?|fseeko?(64)?": Behaviour("-", _OUTPUT),
    r"p?read(64)?|recv|fread|f?getc|getchar|(__isoc\d\d_)?f?scanf": Behaviour("w", _INPUT),
    r"time|clock|clock_gettime|gettimeofday|rand|sgx_read_rand": Behaviour("w", (Trait.VARIES,)),
    # Threads
    r"(pthread|sgx_thread)_(mutex|rwlock)_(try|timed)?(rd|wr)?lock": Behaviour("w", _OWNED, 1),
    r"(pthread|sgx_thread)_(mutex|rwlock)_(rd|wr)?unlock": Behaviour("w", _OWNED, -1),
    r"(pthread|sgx)_spin_(try)?lock": Behaviour("w", (Trait.SYNCHRONISES,), 1),
    r"(pthread|sgx)_spin_unlock": Behaviour("w", (Trait.SYNCHRONISES,), -1),
    r"(pthread|sgx_thread)_cond_(signal|broadcast)": Behaviour("w", (Trait.SYNCHRONISES,)),
    r"__cxa_guard_(acquire|release|abort)": Behaviour("w", (Trait.SYNCHRONISES,)),
    r"(pthread|sgx_thread)_cond_(timed)?wait|sem_wait|pthread_join": Behaviour("w", _WAITS),
    r"(u|nano)?sleep": Behaviour("w", _WAITS),
    r"pthread_self|sgx_thread_self": Behaviour("-", (Trait.THREAD,)),
    r"__errno(_location)?|get_errno_addr": Behaviour("-", (Trait.ERRNO,)),
    # Ways out
    r"abort|__assert(_fail)?|llvm\.trap": Behaviour("r", (Trait.ABORTS,)),
    r"_ZSt\d+__throw_\w+|_ZSt9terminatev": Behaviour("r", (Trait.EXITS,)),
    r"_ZNKSt3__1\w+__throw_\w+": Behaviour("-", (Trait.EXITS,)),
    r"__cxa_begin_catch": Behaviour("k", (Trait.EXITS,)),
    # These may destroy an exception. Its `throw` is unknown, unless the library's own.
    r"__cxa_(end_catch|rethrow)": Behaviour("-", (Trait.EXITS,)),
    r"__cxa_(allocate|free)_exception": Behaviour("-", (Trait.ALLOCATES,)),
    r"_ZNSt\d+(bad_alloc|bad_array_new_length|(logic|runtime)_error)C[12]E(v|PKc)": Behaviour(
        "wr", (Trait.ALLOCATES,)
    ),
    r"__cxa_atexit": Behaviour("k", (Trait.ALLOCATES,)),
    # It keeps none of its arguments, which is all that is known of it.
    r"sgx_create_enclave": Behaviour("w", (Trait.UNKNOWN,)),
}
_PATTERNS = [(re.compile(pattern), behaviour) for pattern, behaviour in _TABLE.items()]


def behaviour_of(function: External) -> Behaviour:
    if function.is_ambiguous:
        return _UNKNOWN
    if listed := _listed(function.symbol):
        return listed
    if not (known := function.description):
        return _UNKNOWN
    uses = dict.fromkeys(known.reads, "r") | dict.fromkeys(known.writes, "w")
    uses |= dict.fromkeys(known.keeps, "k")
    letters = "".join(uses.get(position, "-") for position in range(max(uses, default=0) + 1))
    return Behaviour(letters, (Trait.ALLOCATES,) if known.allocates else ())


@cache
def _listed(symbol: str) -> Behaviour | None:
    return next((found for pattern, found in _PATTERNS if pattern.fullmatch(symbol)), None)
