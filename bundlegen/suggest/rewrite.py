"""The edits that make a run of calls use its bundle.

The first call becomes the bundle's. Each later call gives way to what it would have returned, so
the conditions and the error handling around it stay as they are.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

from bundlegen.model.types import CType, Kind
from bundlegen.plan.frames import declaration
from bundlegen.suggest.bundles import Bundle, bundle_name
from bundlegen.suggest.effects import Observer
from bundlegen.suggest.execution import ABORTS, constant
from bundlegen.suggest.fixes import Edl, Fix, Release
from bundlegen.suggest.results import Edit
from bundlegen.suggest.sequences import Step
from bundlegen.suggest.sources import Objection, operand, unique
from bundlegen.suggest.tree import LOOPS, WRITES, Node, Routine, is_local, name_of
from bundlegen.suggest.wrappers import check_visible, clone, extended, words_of


class Scope:
    """A function as a place to edit."""

    def __init__(self, observer: Observer, routine: Routine, edl: Edl) -> None:
        self.observer, self.routine, self.edl = observer, routine, edl
        self.program = observer.program
        self.source = self.program.source(routine.file)
        self.memory = observer.memory(routine)

    @cached_property
    def parents(self) -> dict[Node, Node]:
        return {child: node for node in self.routine.body.walk() for child in node.children}

    @cached_property
    def names(self) -> set[str]:
        """Those in use, which grow as fixes add variables."""
        text = self.source.text(self.routine.begin, self.routine.end)
        return words_of(text) | {name_of(key) for key in self.routine.body.variables}

    @cached_property
    def mentions(self) -> Counter[str]:
        return Counter(node.value for node in self.routine.body.walk() if node.kind == "variable")

    def check_editable(self, first: Node, last: Node) -> None:
        if self.routine.is_template or self.routine.begin < 0:
            raise Objection("the function is a template or made by a macro")
        text = self.source.text(first.place, max(last.end, *(node.end for node in last.walk())))
        if re.search(r"(?m)^\s*#", text):
            raise Objection("a preprocessor directive stands among the calls")
        if re.search(r"(?i)assert\w*\s*\([^;]*\(", text):
            raise Objection("an assertion may hold a call that other builds leave out")

    def declare(self, declared: str, name: str, value: str) -> list[str]:
        if self.routine.unit.is_cxx and self._has_jumps:  # C++ lets none pass an initialiser
            return [f"{declared};", f"{name} = {value};"]
        return [f"{declared} = {value};"]

    @cached_property
    def _has_jumps(self) -> bool:
        return any(n.kind == "goto" or n.value == "SwitchStmt" for n in self.routine.body.walk())

    def insert_before(self, statement: Node, lines: list[str]) -> list[Edit]:
        if not lines:
            return []
        parent = self.parents[statement]
        if parent.kind != "block" or parent.begin < 0 or not statement.place:
            raise Objection("the statement needs braces around it, or comes from a macro")
        siblings = [child for child in parent.children if child.place == statement.place]
        if siblings[0] is not statement or parent.place == statement.place:
            raise Objection("the statement is only part of a macro's expansion")
        return [self.source.insert_before(statement.place, lines)]

    def as_statement(self, node: Node) -> Node | None:
        """The statement that `node` is, if nothing uses its value."""
        parent = self.parents[node]
        if parent.kind == "cast" and parent.type.category == "void":
            return self.as_statement(parent)
        is_arm = parent.kind == "if" and node is not parent.children[0]
        is_body = parent.kind in LOOPS and node is parent.children[-1] and parent.kind != "do"
        return node if is_arm or is_body or (parent.kind, parent.value) == ("block", "") else None


class Merge:
    def __init__(self, scope: Scope, steps: list[Step]) -> None:
        self._scope, self._steps, self._source = scope, steps, scope.source
        self.bundle = Bundle(steps, scope.observer, scope.routine)
        self._names = set(scope.names)
        self._declarations: list[str] = []
        self._status: str | None = None
        self._captures_status = False
        self._replacements: dict[Node, str] = {}
        self._deleted: set[Node] = set()
        self._removed = Counter(
            node.value
            for step in steps[1:]
            for node in step.call.node.walk()
            if node.kind == "variable"
        )
        for index in range(1, len(steps)):
            try:
                self._replace(index)
            except Objection as reason:
                self.bundle.objections.append(str(reason))

    def name(self, for_good: bool) -> str:
        wanted = bundle_name([step.call.function.name for step in self._steps])
        return self._scope.edl.name_for(self.bundle.text(""), wanted) if for_good else wanted

    def fix(self, for_good: bool) -> Fix:
        """Raises Objection. Only a fix `for_good` uses up names."""
        scope, first = self._scope, self._steps[0]
        if self.bundle.objections:
            raise Objection(self.bundle.objections[0])
        scope.check_editable(first.statement, self._steps[-1].statement)
        if len({step.call.node.begin for step in self._steps}) < len(self._steps):
            raise Objection("the calls come from one macro")
        name = self.name(for_good)
        marks = [mark for step in self._steps for mark in scope.edl.mark(step.call.function)]
        callee, edits = self._wrappers(name, for_good)
        extras = [
            f"&{p.argument}" if isinstance(p.argument, str) else self._source.spell(p.argument)
            for p in self.bundle.extras
        ]
        call = first.call.node
        splices = extended(self._source, call, callee, extras)
        if self._captures_status:
            bare = scope.as_statement(call) is call
            (begin, end, text), *rest = splices
            splices = [(begin, end, f"{'' if bare else '('}{self._status} = {text}"), *rest]
            splices += [] if bare else [(call.end, call.end, ")")]
        edits += scope.insert_before(first.statement, self._declarations)
        edits += [self._source.edit(*splice) for splice in splices if splice[2]]
        edits += [self._source.edit(n.begin, n.end, text) for n, text in self._replacements.items()]
        edits += self._deletions() + self._voided()
        if for_good:
            scope.names.update(self._names)
        callees = [step.call.node.children[0].value for step in self._steps]
        return Fix(marks, [self.bundle.text(name)], edits, _releases(scope, callees))

    def _wrappers(self, bundle: str, for_good: bool) -> tuple[str, list[Edit]]:
        scope, chain = self._scope, self._steps[0].call.chain
        callee = scope.program.stub_name(replace(self.bundle.first, name=bundle))
        callers = [scope.routine, *(wrapper for wrapper, _ in chain)]
        edits = []
        for (wrapper, call), caller in reversed(list(zip(chain, callers, strict=False))):
            check_visible(wrapper, caller)
            taken = words_of(scope.program.source(wrapper.file).text(wrapper.begin, wrapper.end))
            taken |= {name_of(key) for key in wrapper.body.variables}
            added = [
                replace(p.variable, name=unique(p.variable.name, taken)) for p in self.bundle.extras
            ]
            last = self._steps[-1].call
            name = (
                f"{wrapper.name}_then_{last.chain[0][0].name if last.chain else last.function.name}"
            )
            name = scope.edl.name_for((wrapper.key, bundle), name) if for_good else name
            extras = {variable.name: declaration(variable) for variable in added}
            edits += clone(scope.program, wrapper, call, (name, callee), extras)
            callee = name
        return callee, edits

    def _temporary(self, wanted: str, ctype: CType, value: str) -> str:
        name = unique(wanted, self._names)
        self._declarations += self._scope.declare(ctype.qualified(False).declare(name), name, value)
        return name

    def _shared_status(self) -> str:
        """The status of the bundle's one crossing, which stands for that of each call."""
        first = self._steps[0].call
        if first.on_failure == ABORTS:
            return "(sgx_status_t)0" if not self._scope.routine.unit.side else "SGX_SUCCESS"
        if first.value.kind != "status" or not first.fallback or first.fallback.kind != "status":
            raise Objection("the first call's wrapper hides the status that a later call needs")
        if self._status is None:
            holder = self._holder(first.node)
            if holder and self._is_kept(holder):
                self._status = name_of(holder)
            else:
                self._captures_status = True
                status = CType("sgx_status_t", Kind.FOREIGN)
                self._status = self._temporary(
                    f"{first.function.name}_status", status, "SGX_SUCCESS"
                )
        return self._status

    def _holder(self, call: Node) -> str | None:
        """The private variable to which the call's value goes."""
        parent = self._scope.parents[call]
        is_assigned = (parent.kind, parent.value) == ("assign", "=") and parent.children[
            0
        ].kind == "variable"
        key = (
            parent.children[0].value
            if is_assigned
            else parent.value
            if parent.kind == "declare"
            else ""
        )
        return key if key and self._scope.memory.is_private(key) else None

    def _is_kept(self, holder: str) -> bool:
        """Whether all through the run the variable is in scope, and holds only these statuses."""
        scope, first = self._scope, self._steps[0]
        block = scope.parents[first.statement].children
        stretch = block[block.index(first.statement) : block.index(self._steps[-1].statement) + 1]
        own = {scope.parents[s.call.node] for s in self._steps if s.call.value.kind == "status"}
        for node in (node for statement in stretch for node in statement.walk()):
            is_namesake = node.kind == "declare" and name_of(node.value) == name_of(holder)
            if is_namesake and (node.value != holder or scope.parents[node] is not first.statement):
                return False
            is_write = node.kind in WRITES and node.children[0].value == holder
            if is_write and (node not in own or node.value != "="):
                return False
        return True

    def _replace(self, index: int) -> None:
        scope, step, first = self._scope, self._steps[index], self._steps[0].call
        call, node = step.call, step.call.node
        if node.begin < 0:
            raise Objection("a call is only part of a macro's expansion")
        if call.chain and call.on_failure > first.on_failure:
            raise Objection(f"the error handling of `{call.chain[0][0].name}` would be lost")
        if not _setups(step) <= _setups(self._steps[0]):
            raise Objection(f"the set-up in `{call.chain[0][0].name}` would be lost")
        actions = self._delivery(index)
        statement = scope.as_statement(node)
        value = None if statement else self._value(index)
        holder, parent = self._holder(node), scope.parents[node]
        if holder and value == name_of(holder) and parent.kind == "assign":
            statement = scope.as_statement(parent)
        actions += self._orphans(step)
        if statement and statement.begin >= 0 and actions:
            self._replacements[statement] = ", ".join(actions)
        elif statement and statement.begin >= 0:
            self._deleted.add(statement)
        else:
            parts = [*actions, value or "(void)0"]
            self._replacements[node] = f"({', '.join(parts)})" if actions else parts[0]

    def _orphans(self, step: Step) -> list[str]:
        """Keeps the compiler quiet about variables that only the later calls read."""
        passed = [p.argument for p in self.bundle.parameters if isinstance(p.argument, Node)]
        kept = {key for node in passed for key in node.variables}
        inputs = {key for node in step.written.arguments for key in node.variables}
        mentions = self._scope.mentions
        unread = {key for key in inputs - kept if mentions[key] == self._removed[key]}
        return [f"(void){name_of(key)}" for key in sorted(unread) if is_local(key)]

    def _delivery(self, index: int) -> list[str]:
        call, written = self._steps[index].call, self._steps[index].written
        if written.destination is None or call.destination is None:
            return []
        if self.bundle.can_deliver_early(index):
            self.bundle.deliver(index, call.function.result, call.destination, None)
            return []
        pointer, result = written.destination, call.function.result
        if pointer.uncast.target is None:
            raise Objection("a result goes through a pointer that may be NULL")
        is_scalar = (pointer.type.element and pointer.type.element.category) != "record"
        name = self._temporary(f"{call.function.name}_result", result, "0" if is_scalar else "{0}")
        self.bundle.deliver(index, result, name, None)
        place = pointer.target or Node("unary", "*", children=(pointer,))
        return [f"{self._source.spell(place)} = {name}"]

    def _value(self, index: int) -> str:
        step = self._steps[index]
        call = step.written
        if call.value.kind == "status":
            return self._shared_status()
        wrapper = call.chain[0][0]
        fallback = call.fallback
        if not (fallback or ABORTS in (call.on_failure, self._steps[0].call.on_failure)):
            fallback = Node("null") if call.value.kind == "result" and not call.on_failure else None
            if fallback is None:
                raise Objection(f"it is not clear what `{wrapper.name}` returns after a failure")
        if call.value.variables or (fallback and fallback.has("status")):
            raise Objection(f"what `{wrapper.name}` returns depends on more than the result")
        ctype = call.function.result
        if call.value.kind != "result":
            if not wrapper.result.is_number:
                raise Objection(f"`{wrapper.name}` converts the result")
            is_plain = wrapper.result.category != "enum" and "ool" not in wrapper.result.canonical
            ctype = CType(wrapper.result.canonical if is_plain else "int", Kind.INTEGER)
        initial = self._source.spell(replace(fallback, begin=-1)) if fallback else "0"
        initial = "{0}" if wrapper.result.category == "record" else initial
        name = self._temporary(f"{wrapper.name.rpartition(':')[2]}_result", ctype, initial)

        def numbered(part: Node) -> Node | None:
            if part.kind == "result":
                return replace(part, value=str(index))
            known = constant(part) if part.has("status") else None
            return None if known is None else Node("number", str(known))

        self.bundle.deliver(index, ctype, name, call.value.transplanted(numbered))
        is_enum = wrapper.result.category == "enum" and call.value.kind != "result"
        return f"({wrapper.result.spelling}){operand(name)}" if is_enum else name

    def _voided(self) -> list[Edit]:
        """Compilers warn of `c ? f() : g();` once its calls have given way to values."""
        parents, edits = self._scope.parents, []
        for whole in dict.fromkeys(parents[node] for node in self._replacements):
            is_operation = whole.kind in ("choice", "binary") and whole.begin >= 0
            if is_operation and self._scope.as_statement(whole) is whole:
                edits.append(self._source.edit(whole.begin, whole.begin, "(void)("))
                edits.append(self._source.edit(whole.end, whole.end, ")"))
        return edits

    def _is_gone(self, node: Node) -> bool:
        if node in self._deleted or node.kind == "empty":
            return True
        if node.kind == "block":
            return all(map(self._is_gone, node.children))
        if node.kind != "if" or node.begin < 0 or not all(map(self._is_gone, node.children[1:])):
            return False
        condition = node.children[0]
        # A variable that only this condition reads must stay in use.
        is_last_use = any(
            self._scope.mentions[k] - self._removed[k] < 2 for k in condition.variables
        )
        return not is_last_use and self._scope.observer.of(condition, self._scope.routine).is_pure

    def _deletions(self) -> list[Edit]:
        parents = self._scope.parents
        outermost: dict[Node, None] = {}
        for statement in sorted(self._deleted, key=lambda node: node.begin):
            node = statement
            while node not in (step.statement for step in self._steps) and self._is_gone(
                parents[node]
            ):
                node = parents[node]
                statement = node if node.kind == "if" else statement
            outermost[statement] = None
        return [
            self._source.delete(node)
            if parents[node].kind == "block"
            else self._source.edit(node.begin, self._source.statement_end(node), "{}")
            for node in outermost
        ]


def _releases(scope: Scope, callees: list[str]) -> list[Release]:
    found = []
    for key in callees:
        path, _, offset = key.partition("@")[2].rpartition(":")
        if path != scope.routine.file:
            continue
        source, name = scope.source, name_of(key)
        line = source.line_start(int(offset))
        start = source.data.find(b"static", line, int(offset))
        routine = scope.program.callee(key, scope.routine)
        declarations = 2 if isinstance(routine, Routine) and routine.prototype else 1
        if start >= 0 and b"inline" not in source.data[line : int(offset)]:
            edit = source.edit(start, start, "__attribute__((unused)) ")
            found.append(Release(edit, source.mentions(name) - declarations))
    return found


def _setups(step: Step) -> set[object]:
    return {statement.shape for _, statement in step.call.setups}
