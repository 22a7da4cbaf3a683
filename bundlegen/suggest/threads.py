"""What ties the definition of an ecall or ocall to its caller's thread."""

from bundlegen.suggest.library import Work, work_of
from bundlegen.suggest.program import Program
from bundlegen.suggest.results import ThreadUse
from bundlegen.suggest.tree import CALLS, JUMPS, Node, Routine, name_of

_MAX_DEPTH = 24


def thread_uses(program: Program) -> dict[str, ThreadUse]:
    threads = _Threads(program)
    functions = program.interface.ecalls + program.interface.ocalls
    definitions = {function.name: program.definition(function) for function in functions}
    return {name: threads.use(routine) for name, routine in definitions.items() if routine}


class _Threads:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._locks: dict[Routine, tuple[set[str], set[str]]] = {}
        self._depth = 0

    def use(self, routine: Routine) -> ThreadUse:
        own, works = set(), set()
        for reached in self._reachable(routine):
            own |= {name_of(key) for key, kind in reached.unusual.items() if kind == "thread"}
            for key in reached.callees:
                works.add(work := work_of(key))
                if work is Work.IDENTITY and key != "__errno_location":
                    own.add(name_of(key))
        kept, released = self._balance(routine) if works & {Work.LOCK, Work.UNLOCK} else ((), ())
        waits = bool(works & {Work.WAIT, Work.THREAD})
        return ThreadUse(tuple(sorted(own)), tuple(sorted(kept)), tuple(sorted(released)), waits)

    def _reachable(self, routine: Routine) -> set[Routine]:
        found, pending = {routine}, [routine]
        while pending:
            caller = pending.pop()
            for key in caller.callees:
                callee = self._program.callee(key, caller)
                if isinstance(callee, Routine) and callee not in found:
                    found.add(callee)
                    pending.append(callee)
        return found

    def _balance(self, routine: Routine) -> tuple[set[str], set[str]]:
        """The locks that it may return with, and those that it may release without taking."""
        if routine not in self._locks:
            if self._depth > _MAX_DEPTH:
                return set(), set()
            kept, _ = self._locks[routine] = (set(), set())
            self._depth += 1
            kept |= self._follow(routine.body, set(), routine) or set()
            self._depth -= 1
        return self._locks[routine]

    def _follow(self, node: Node, held: set[str] | None, routine: Routine) -> set[str] | None:
        """What may be held after `node`; None if control does not get there."""
        kept, released = self._locks[routine]
        if held is None:
            return None
        if node.kind == "if":
            held = self._follow(node.children[0], held, routine)
            arms = [self._follow(arm, held, routine) for arm in node.children[1:]]
            return None if arms == [None, None] else {lock for arm in arms for lock in arm or ()}
        before = held
        for child in node.children:
            held = self._follow(child, held, routine)
            if held is None and (node.kind != "block" or node.has("opaque")):
                held = before  # a loop may not run, and a label may be reached
        if held is None or node.kind == "final call":
            return None
        if node.kind in JUMPS:
            kept |= held if node.kind == "return" else set()
            return None if node.kind == "return" else held
        if node.kind not in CALLS:
            return held
        callee, work = self._program.callee(node.value, routine), work_of(node.value)
        takes, gives = self._balance(callee) if isinstance(callee, Routine) else (set(), set())
        if work in (Work.LOCK, Work.UNLOCK):
            lock = {"::".join(sorted(map(name_of, node.variables))) or "a lock"}
            takes, gives = (lock, set()) if work is Work.LOCK else (set(), lock)
        released |= gives - held
        return held - gives | takes
