"""Which of the host's functions may run apart from its main thread's own course."""

import ctypes
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from bundlegen.suggest.analysis.program import Program, Stub
from bundlegen.suggest.frontend.units import Definition

_THREAD = ("value",)
_HANDLER = ("number",)
_HANDLER_WITH_INFO = ("number", "value", "value")
# The position of the argument that names the function to run, if any does, and its parameters.
_Registrars = dict[str, tuple[int | None, tuple[tuple[str, ...], ...]]]
_STARTERS: _Registrars = {
    r"pthread_create": (2, (_THREAD,)),
    r"thrd_create": (1, (_THREAD,)),
    r"_ZNSt(3__1)?6thread\w+": (None, (_THREAD,)),
    # Each thread runs these destructors when it ends.
    r"pthread_key_create|tss_create": (1, (_THREAD,)),
    r"__cxa_thread_atexit": (0, (_THREAD,)),
    r"(__sysv_|sysv_|bsd_)?signal|sigset": (1, (_HANDLER,)),
    r"sigaction": (None, (_HANDLER, _HANDLER_WITH_INFO)),
    r"timer_create|mq_notify": (1, (_THREAD, _HANDLER)),
}
# The same for what runs on the thread that ends the process.
_EXIT_HANDLERS: _Registrars = {
    r"atexit|at_quick_exit": (0, ((),)),
    r"__cxa_atexit": (0, (_THREAD,)),
    r"on_exit": (0, (("number", "value"),)),
}
# And for what the library may run on any thread, from calls that do not show it.
_HOOKS: _Registrars = {
    r"pthread_atfork|__register_atfork": (None, ((),)),
    r"_ZSt\d+set_(terminate|unexpected|new_handler)\w+": (0, ((),)),
}
_EXITS = re.compile(r"(quick_)?exit|v?errx?|error(_at_line)?")
_RUNS_ANYTHING = re.compile(r"clone|(make|swap)context|[al]io_\w+|dl\w*sym|fopencookie")
_CALLS_BACK = re.compile(
    r"qsort(_r)?|bsearch|(pthread|call)_once|t(search|find|walk(_r)?|delete|destroy)|l(find|search)"
    r"|(n?ftw|scandir(at)?|glob)(64)?|fts(64)?_\w+|dl_iterate_phdr|__cxa_end_catch"
    # A stream calls the virtual functions of its buffer.
    r"|_ZNS[oi]\w+|_ZSt(ls|rs|16__ostream_insert|4endl|5flush|7getline)\w+"
)
_USES_INFO = re.compile(rb"SA_SIGINFO|sa_sigaction")
_DEFINES_INFO = re.compile(rb"#\s*define\s+SA_SIGINFO")
_RUN_TIME = re.compile(r"_Z(NK?)?S[tadios].*|_Z[nd].*|__cxa_.*|__gxx_.*|_Unwind_.*|__dynamic_cast")


class Concurrency:
    """Having its address taken does not put a function on another thread. It takes a call that
    starts a thread or installs a signal handler, or a library other than C's and C++'s."""

    def __init__(self, host: Program) -> None:
        self._host = host

    @cached_property
    def unseen(self) -> list[str]:
        """The user's functions whose sources were not given."""
        return [name for name in self._host.missing if not _is_standard(name)]

    def stubs_called_at_any_time(self, further_roots: list[Definition]) -> list[Stub]:
        host, roots = self._host, [*self._roots(), *further_roots]
        if roots:
            roots += self._hooks()
            running = _run_by(host, roots)[0]
            called = [*(each.callees for each in running), *(u.address_taken for u in host.units)]
            if any(_EXITS.fullmatch(name) for names in called for name in names):
                roots += self._exit_handlers()
        stubs = [*stubs_run_by(host, roots), *(host.stubs_with_address_taken if roots else ())]
        return stubs + [stub for stub in host.stubs_called_by(host.definitions) if stub.runs_later]

    @cached_property
    def _library_symbols(self) -> set[str]:
        host = self._host
        return {
            symbol
            for unit in host.units
            for symbol in unit.declarations
            if not (host.possible_definitions(symbol, unit) or host.stub(symbol, unit))
        }

    def _roots(self) -> Iterator[Definition]:
        symbols = self._library_symbols
        if any(_RUNS_ANYTHING.fullmatch(each) or not _is_standard(each) for each in symbols):
            yield from self._host.callbacks
        else:
            yield from self._registered(_STARTERS)

    def _hooks(self) -> Iterator[Definition]:
        """Also each function that is given to one of the library's whose use of it is not known."""
        yield from self._registered(_HOOKS)
        known = re.compile("|".join([*_STARTERS, *_EXIT_HANDLERS, _CALLS_BACK.pattern]))
        unknown = {each for each in self._library_symbols if not known.fullmatch(each)}
        for caller in (each for each in self._host.definitions if unknown & set(each.callees)):
            for step in caller.flow.steps:
                match step:
                    case ["call", _, ["address", symbol, 0], given, *_] if symbol in unknown:
                        yield from (f for each in given for f in self._functions(each, caller))

    def _exit_handlers(self) -> Iterator[Definition]:
        yield from self._registered(_EXIT_HANDLERS)
        for unit in self._host.units:
            yield from (unit.definitions[name] for name in unit.destructors)

    def _registered(self, registrars: _Registrars) -> Iterator[Definition]:
        for names, (position, shapes) in registrars.items():
            for symbol in (each for each in self._library_symbols if re.fullmatch(names, each)):
                yield from self._started_by(symbol, position, shapes)

    def _started_by(
        self, symbol: str, position: int | None, shapes: tuple[tuple[str, ...], ...]
    ) -> Iterator[Definition]:
        host = self._host
        is_named = not any(symbol in unit.address_taken for unit in host.units)
        for caller in (each for each in host.definitions if symbol in each.callees):
            steps = caller.flow.steps
            calls = (s[3] for s in steps if s[0] == "call" and s[2] == ["address", symbol, 0])
            given = ["outside"] if position is None else [c[position] for c in calls]
            if not all(each is None or self._functions(each, caller) for each in given):
                is_named = False
                # A cast may give a function of any type, as to a member of `struct sigaction`.
                given += (each for s in steps if s[0] in ("store", "move") for each in s[1:3])
            yield from (found for each in given for found in self._functions(each, caller))
        if _HANDLER_WITH_INFO in shapes and not self._asks_for_signal_info():
            shapes = (_HANDLER,)
        if not is_named:
            yield from (each for each in host.callbacks if tuple(each.flow.parameters) in shapes)

    def _asks_for_signal_info(self) -> bool:
        """Whether a file names the flag or the member for it, other than those that define them."""
        files = map(Path, {file for unit in self._host.units for file in unit.files})
        texts = (file.read_bytes() for file in files if file.is_file())
        return any(_USES_INFO.search(text) and not _DEFINES_INFO.search(text) for text in texts)

    def _functions(self, operand: object, user: Definition) -> list[Definition]:
        match operand:
            case ["address", str(symbol), 0]:
                return self._host.possible_definitions(symbol, user.unit)
        return []


def stubs_run_by(
    program: Program, roots: list[Definition], caller: Definition | None = None
) -> list[Stub]:
    """Also through pointers. Of `caller`, only the calls through pointers count."""
    running, calls_pointers = _run_by(program, roots, caller)
    by_pointer = program.stubs_with_address_taken if calls_pointers else ()
    return [*program.stubs_called_by(running), *by_pointer]


def _run_by(
    program: Program, roots: list[Definition], caller: Definition | None = None
) -> tuple[set[Definition], bool]:
    """The functions, and whether any is called through a pointer."""
    running: set[Definition] = set()
    most_arguments = max(_indirect_calls(caller), default=-1) if caller else -1
    while True:
        roots = roots + [d for d in program.callbacks if len(d.flow.parameters) <= most_arguments]
        if not (new := program.reachable(roots) - running):
            break
        running |= new
        most_arguments = max([most_arguments, *(n for d in new for n in _indirect_calls(d))])
        roots = []
    return running, most_arguments >= 0


def _indirect_calls(caller: Definition) -> Iterator[int]:
    """The number of arguments of each."""
    if any(map(_CALLS_BACK.fullmatch, caller.callees)):
        yield 4
    for step in caller.flow.steps:
        if step[0] == "call" and isinstance(step[2], int):
            yield len(step[3])


@cache
def _is_standard(symbol: str) -> bool:
    if symbol.startswith(("sgx_", "bundlegen_")) or _RUN_TIME.fullmatch(symbol):
        return True
    # The C library links these few statically.
    is_static = symbol in ("atexit", "at_quick_exit", "pthread_atfork")
    return is_static or any(hasattr(library, symbol) for library in _c_libraries())


@cache
def _c_libraries() -> list[ctypes.CDLL]:
    return [ctypes.CDLL(name) for name in ("libc.so.6", "libm.so.6", "libpthread.so.0")]
