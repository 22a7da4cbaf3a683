"""Puts a batch before a counting loop.

The loop stays, and starts where the batch stopped. A call that failed has not run, so the loop
meets that failure itself, and the user's own error handling deals with it.
"""

import re
from dataclasses import replace

from bundlegen.model.interface import Variable
from bundlegen.model.types import CType
from bundlegen.plan.stubs import stubs
from bundlegen.suggest.execution import constant
from bundlegen.suggest.fixes import Fix, is_generated
from bundlegen.suggest.iteration import NOT_COUNTING, Iteration, counting
from bundlegen.suggest.memory import ANYWHERE
from bundlegen.suggest.results import Edit
from bundlegen.suggest.rewrite import Scope
from bundlegen.suggest.sequences import is_written, setup_writes, shares_memory
from bundlegen.suggest.sources import Objection, operand, spell, unique
from bundlegen.suggest.tree import CALLS, Node, Type, is_local, name_of
from bundlegen.suggest.wrappers import PLAIN_TYPES, beside, check_visible, portable

_LOAD = 256  # calls whose computed arguments wait in arrays on the stack


class Batch:
    def __init__(self, scope: Scope, loop: Node, iteration: Iteration) -> None:
        self._scope, self._loop, self._iteration = scope, loop, iteration
        if iteration.objection or len(iteration.calls) != 1:
            several = "the loop makes several calls; merge them, and batch the bundle"
            raise Objection(iteration.objection or several)
        self._call = call = iteration.calls[0]
        if call.objection:
            raise Objection(call.objection)
        if is_generated(call.function):
            raise Objection("the call is the outcome of an earlier fix; batch it by hand")
        if not (found := counting(loop)) or min((found.start or loop).begin, loop.begin) < 0:
            raise Objection(NOT_COUNTING)
        self._range = found
        self._inner = {node.value for node in loop.walk() if node.kind == "declare"}
        self._destination = self._find_destination()
        pairs = zip(call.function.parameters, call.arguments, strict=True)
        pointers = [self._destination, *(node for p, node in pairs if is_written(p))]
        self._outputs = [scope.memory.pointee(node) for node in pointers if node]
        self._outputs += [ANYWHERE] * shares_memory(call)
        self._is_direct = not call.chain or bool(
            scope.routine.unit.side
            and not call.setups
            and (not call.eid or call.eid.variables <= scope.routine.body.variables)
        )
        self._names = set(scope.names)
        self._constants: list[str] = []
        self._places: dict[str, tuple[str, str]] = {}  # the columns of those and the staged
        self._staged: list[tuple[str, str, str]] = []  # declaration, name, value

    def _find_destination(self) -> Node | None:
        call, iteration = self._call, self._iteration
        holders = [key for key, value in iteration.outer.items() if value.kind == "result"]
        places = [Node("variable", key, iteration.outer[key].type) for key in holders]
        found = [Node("unary", "&", children=(place,)) for place in places]
        found += [iteration.stored] if iteration.stored else []
        target = call.destination and call.destination.target
        if call.destination and not (target and target.value in {*holders, *self._inner}):
            found.append(call.destination)
        if len(found) > 1:
            raise Objection("the result goes to more than one place")
        return found[0] if found else None

    def fix(self) -> Fix:
        scope, call, range_ = self._scope, self._call, self._range
        scope.check_editable(self._loop, self._loop)
        marks = scope.edl.mark(call.function)
        if not scope.memory.is_private(range_.counter) or range_.counter in self._iteration.values:
            raise Objection("the loop's counter may change in other ways")
        for node in filter(None, (range_.start, range_.end, call.eid)):
            self._check_steady(node, may_count=False)
        done = unique(f"{call.function.name}_done", self._names)
        pairs = list(zip(call.function.parameters, call.arguments, strict=True))
        for parameter, node in pairs:
            if not parameter.is_pointer and not self._is_column(node, parameter):
                self._stage(parameter, node)
        counter, end = name_of(range_.counter), scope.source.spell(range_.end)
        start = scope.source.spell(range_.start) if range_.start else counter
        from_zero = range_.start and constant(range_.start) == 0
        resume = f"{'' if from_zero else f'{operand(start)} + '}({range_.type.spelling}){done}"
        first = resume if self._staged else start
        columns = [self._column(node, first, parameter) for parameter, node in pairs]
        if not call.function.result.is_void:
            columns.insert(0, self._column(self._destination, first, None))
        size = "size_t" if scope.routine.unit.side else "unsigned long"
        lines = scope.declare(f"{size} {done}", done, "0")
        start, end = (_comparable(text) for text in (start, end))
        if self._staged:
            opening, statement, edits = self._in_loads(size, done, resume, end, columns)
            lines += opening
        else:
            count = operand(end if from_zero else f"{operand(end)} - {operand(start)}")
            statement, edits = self._statement(f"({size}){count}", done, columns)
            lines += [f"if ({start} < {end}) {{"]
            lines += [f"    {line}" for line in self._constants]
        lines += [f"    {statement}", "}", *self._final_values(done)]
        if not range_.start:
            lines.append(f"{counter} += ({range_.type.spelling}){done};")
        lines.append(
            "/* The loop makes only the calls that a failure kept the batch from making. */"
        )
        edits += scope.insert_before(self._loop, lines)
        if range_.start:
            edits.append(scope.source.edit(range_.start.begin, range_.start.end, resume))
        scope.names.update(self._names)
        return Fix(marks, [], edits)

    def _in_loads(
        self, size: str, done: str, resume: str, end: str, columns: list[str]
    ) -> tuple[list[str], str, list[Edit]]:
        """For arguments that must be worked out into arrays first."""
        ran, calls = (
            unique(f"{self._call.function.name}_{w}", self._names) for w in ("ran", "calls")
        )
        counter, declared_as = name_of(self._range.counter), self._range.type.spelling
        first = resume if self._range.start else unique(f"{counter}_first", self._names)
        more = f"{ran} == {_LOAD} && {resume} < {end}"
        fits = f"{counter} < {end} && {calls} < {_LOAD}"
        lines = [
            f"for ({size} {ran} = {_LOAD}; {more}; {done} += {ran}) {{",
            *(f"    {line}" for line in self._constants),
            *(f"    {declared};" for declared, _, _ in self._staged),
            f"    {size} {calls} = 0;",
            *[f"    {declared_as} {first} = {resume};"] * (first != resume),
            f"    for ({declared_as} {counter} = {first}; {fits}; {counter}++) {{",
            *(f"        {name}[{calls}] = {value};" for _, name, value in self._staged),
            f"        {calls}++;",
            "    }",
            *[f"    {ran} = 0;"] * self._is_direct,
        ]
        return lines, *self._statement(calls, ran, columns)

    def _final_values(self, done: str) -> list[str]:
        """What the rounds would have left in variables such as the status."""
        lines = []
        for key, value in self._iteration.outer.items():
            if value.kind != "result" and key in self._iteration.seen.writes:
                text = self._scope.source.spell(value)
                is_status = value.kind == "status" and self._scope.routine.unit.side
                lines += [
                    f"if ({done} > 0)",
                    f"    {name_of(key)} = {'SGX_SUCCESS' if is_status else text};",
                ]
        return lines

    def _check_steady(self, node: Node, may_count: bool) -> None:
        """That it can be worked out before any call is made."""
        scope, is_eid = self._scope, node is self._call.eid
        node = node.transplanted(self._container_fact)
        effects = scope.observer.of(node, scope.routine)
        changing = {*self._iteration.values, *self._inner, self._range.counter}
        changing -= {self._range.counter} if may_count else set()
        arrays = {n.value for n in node.walk() if n.type.category == "array"} - self._inner
        addressed = {
            n.children[0].value for n in node.walk() if n.value == "&" and n.kind == "unary"
        }
        used = node.variables - arrays - (addressed - self._inner)
        if node.has("unknown", "result", "opaque") or not effects.is_pure or used & changing:
            raise Objection("an argument or the loop's bound changes from one call to the next")
        set_up = set() if is_eid else setup_writes(scope.observer, self._call)
        reads = {p for p in effects.reads if is_local(p)} if is_eid else effects.reads
        if scope.memory.overlap(reads, self._outputs) or effects.reads & set_up:
            raise Objection("a call may change an argument or the loop's bound")
        if not is_eid and scope.observer.disturbs(self._call.function, effects.reads, set()):
            raise Objection("a call back from the other side may change an argument")
        hidden = node.variables - scope.routine.body.variables
        if hidden and not is_eid:
            raise Objection(
                f"the caller may not see `{name_of(min(hidden))}`, which a wrapper passes"
            )

    def _container_fact(self, node: Node) -> Node | None:
        """No call changes the size of a vector, so that is as good as a constant."""
        is_size = node.kind in CALLS and re.match(r"std::(vector|array)<.*>::size\(", node.value)
        is_named = is_size and node.children[0].kind == "bind"
        held = node.children[0].children[0] if is_named else node
        is_steady = is_named and held.kind == "variable" and held.value not in self._inner
        return Node("number", "0") if is_steady else None

    def _array_of(self, lvalue: Node) -> Node | None:
        """`xs`, for `xs[i]` or `xs[i].member`."""
        while lvalue.kind == "member" and lvalue.value.startswith("."):
            lvalue = lvalue.children[0]
        if lvalue.kind != "index" or lvalue.children[1].value != self._range.counter:
            return None
        return None if self._range.counter in lvalue.children[0].variables else lvalue.children[0]

    def _is_column(self, node: Node, parameter: Variable) -> bool:
        return self._array_of(node) is not None and _is_same(node.type, parameter.type)

    def _stage(self, parameter: Variable, node: Node) -> None:
        self._check_steady(node, may_count=True)
        ctype = parameter.type.qualified(False)
        name = unique(f"{self._call.function.name}_{parameter.name}", self._names)
        value = self._scope.source.spell(node)
        if self._range.counter in node.variables:
            if node.type.category == "record":
                raise Objection("a struct is worked out for each call")
            self._staged.append((ctype.declare(f"{name}[{_LOAD}]"), name, value))
            self._places[parameter.name] = (f"BUNDLEGEN_EACH({name})", f"{name}, sizeof {name}[0]")
        else:
            self._constants.append(f"{ctype.declare(name)} = {value};")
            self._places[parameter.name] = (f"BUNDLEGEN_SAME(&{name})", f"&{name}, 0")

    def _column(self, node: Node | None, first: str, parameter: Variable | None) -> str:
        """With the header's macros where the caller has them, else as an address and a step."""
        form = 0 if self._is_direct else 1
        if node is None:
            return ("BUNDLEGEN_DISCARD", "0, 0")[form]
        if parameter and parameter.name in self._places:
            return self._places[parameter.name][form]
        source, counter = self._scope.source, self._range.counter
        is_value = parameter is not None and not parameter.is_pointer
        if counter not in node.variables:
            self._check_steady(node, may_count=False)
            text = source.spell(node)
            return (f"BUNDLEGEN_SAME({text})", f"{text}, 0")[form]
        inner = node.uncast
        takes_address = (inner.kind, inner.value) == ("unary", "&")
        lvalue = inner.children[0] if takes_address else inner
        array = self._array_of(lvalue)
        if array is None:
            raise Objection("a pointer argument does not step through an array")
        is_container = array.kind == "bind"
        if (
            not is_container
            or array.children[0].kind != "variable"
            or array.variables & self._inner
        ):
            self._check_steady(array, may_count=False)
        base = operand(source.spell(array))
        is_indirect = not (is_value or takes_address or inner.type.category == "array")
        if is_indirect and (parameter is None or not self._is_direct or inner is not node):
            raise Objection("the pointers come from an array")
        place = self._scope.memory.place(lvalue)
        if place and self._scope.observer.disturbs(self._call.function, {place}, {place}):
            raise Objection("a call back from the other side may use the array")
        unchecked = any(p.is_pointer and not p.copy for p in self._call.function.parameters)
        if unchecked and self._scope.memory.overlap([place], self._outputs):
            raise Objection("a call may change the array through a `user_check` pointer")
        base = f"{base}.data()" if is_container else base
        rest = base if first == "0" else f"{base} + {operand(first)}"
        if self._is_direct and inner is node and (is_indirect or inner.type.category != "array"):
            suffix = "POINTERS" if is_indirect else ""
            if lvalue.kind == "index":
                return f"BUNDLEGEN_{suffix or 'EACH'}({rest})"
            members = spell(lvalue, lambda part: "_" if part.kind == "index" else None)[2:]
            return f"BUNDLEGEN_MEMBER{'_' * is_indirect}{suffix}({rest}, {members})"

        def at_first(part: Node) -> str | None:
            if counter not in part.variables:
                return source.spell(part)
            return first if part.kind == "variable" else None

        address = "&" * is_value + spell(node, at_first)
        step = f"{address}, sizeof {base}[0]"
        return (f"BUNDLEGEN_STRIDE({step})", step)[form]

    def _statement(self, count: str, done: str, columns: list[str]) -> tuple[str, list[Edit]]:
        scope, call = self._scope, self._call
        batch = f"{scope.program.stub_name(call.function)}_batch"
        if self._is_direct:
            eid = [scope.source.spell(call.eid)] if call.eid else []
            return f"{batch}({', '.join([*eid, count, f'&{done}', *columns])});", []
        wrapper, inner = call.chain[-1]
        check_visible(wrapper, scope.routine)
        source = scope.program.source(wrapper.file)
        if any(owner is not wrapper or setup.begin < 0 for owner, setup in call.setups):
            raise Objection("the set-up of an outer wrapper would come too late")
        if call.eid and any(map(is_local, inner.children[1].variables)):
            raise Objection(f"the caller cannot name the enclave id that `{wrapper.name}` uses")
        if wrapper.is_static and wrapper.file != scope.routine.file and not wrapper.is_inline:
            raise Objection(f"the wrapper `{wrapper.name}` is static")
        name = scope.edl.name_for((wrapper.key, "batch"), f"{wrapper.name}_batch")
        operands = stubs(replace(call.function, marked=True)).columns
        declared = [f"{item.declaration}, size_t {item.name}_step" for item in operands]
        passed = [f"{item.name}, {item.name}_step" for item in operands]
        eid = [source.spell(inner.children[1])] if call.eid else []
        linkage = "static " * wrapper.is_static + "inline " * wrapper.is_inline
        head = f"{linkage}size_t {name}({', '.join(['size_t batch_calls', *declared])})\n"
        lines = [
            "size_t batch_done = 0;",
            *(source.text(setup.begin, source.statement_end(setup)) for _, setup in call.setups),
            f"{batch}({', '.join([*eid, 'batch_calls', '&batch_done', *passed])});",
            "return batch_done;",
        ]
        body = "{\n" + "".join(f"    {line}\n" for line in lines) + "}"
        edits = beside(scope.program, wrapper, portable(scope.program, wrapper, head), body)
        return f"{done} = {name}({', '.join([count, *columns])});", edits


def _comparable(text: str) -> str:
    """Safe beside `<`."""
    return operand(text) if re.search(r"[<=&|^?,]|(?<!-)>", text) else text


def _is_same(actual: Type, declared: CType) -> bool:
    names = (declared.base, PLAIN_TYPES.get(declared.base))
    return actual.spelling in names or actual.canonical in names
