"""The statements of a bundle. An error ends the work on one statement, and the rest go on."""

from collections.abc import Iterator
from math import prod

from bundlegen.diagnostics import Code, Diagnostic, Note, Problem, error
from bundlegen.model import body
from bundlegen.model.bundles.expressions import ExpressionChecker, is_assignment
from bundlegen.model.bundles.terms import INT, Context, Excused, Sort, Term, sort_of
from bundlegen.model.extents import Scope
from bundlegen.model.interface import Function
from bundlegen.model.reserved import reservation
from bundlegen.model.spelling import size_of
from bundlegen.model.variables import resolve_shape
from bundlegen.syntax import tree

MAX_LOCAL_BYTES = 16384  # of one array: it lies on the enclave's stack


class StatementChecker(ExpressionChecker):
    def __init__(self, bundle: Function, context: Context, diagnostics: list[Diagnostic]) -> None:
        super().__init__(bundle, context)
        self.diagnostics = diagnostics
        self.is_whole = True  # nothing had to be left out
        self.loops = 0
        self.scopes[0].update((item.name, self.parameter(item)) for item in bundle.parameters)

    def check(self, node: tree.Block) -> body.Block:
        block = body.Block(node.span, self._statements(node))
        if self.is_whole and not self.bundle.result.is_void and _can_end(block):
            end = node.span._replace(line=node.span.end_line, column=node.span.end_column - 1)
            message = f"`{self.bundle.name}` can reach its end without returning a value"
            self.diagnostics.append(error(Code.BAD_RETURN, message, end, "add a `return` here"))
        return block

    def _statements(self, node: tree.Statement) -> tuple[body.Statement, ...]:
        found: list[body.Statement] = []
        self.is_whole &= not (isinstance(node, tree.Block) and node.damaged)
        for statement in node.statements if isinstance(node, tree.Block) else (node,):
            for part in statement.parts if isinstance(statement, tree.Simple) else (statement,):
                try:
                    found += self._statement(part)
                except (Problem, Excused) as problem:
                    self._record(problem)
        return tuple(found)

    def _record(self, problem: Exception) -> None:
        self.is_whole = False
        if isinstance(problem, Problem):
            self.diagnostics.append(problem.diagnostic)

    def _block(self, node: tree.Statement) -> body.Block:
        self.scopes.append({})
        block = body.Block(node.span, self._statements(node))
        self.scopes.pop()
        return block

    def _test(self, node: tree.Expression) -> body.Expression:
        try:
            return self.condition(node).node
        except (Problem, Excused) as problem:
            self._record(problem)
            return body.Text("0")

    def _statement(self, node: tree.Node) -> Iterator[body.Statement]:
        match node:
            case tree.Variable():
                yield from self._declaration(node)
            case tree.Block():
                yield self._block(node)
            case tree.If(span, condition, then, otherwise):
                test, block = self._test(condition), self._block(then)
                yield body.If(span, test, block, self._block(otherwise) if otherwise else None)
            case tree.Loop():
                yield self._loop(node)
            case tree.Jump():
                yield self._jump(node)
            case tree.Call() | tree.Operation() if _has_effect(node):
                yield body.Effect(node.span, self.term(node).node)
            case _:
                advice = "a statement is a call, an assignment or an increment"
                raise Problem(Code.BAD_STATEMENT, "this has no effect", node.span, help=advice)

    def _loop(self, node: tree.Loop) -> body.Statement:
        self.scopes.append({})
        start = self._statements(node.start) if node.start else ()
        condition = self._test(node.condition) if node.condition else None
        effects = self._statements(node.step) if node.step else ()
        steps = tuple(step.expression for step in effects if isinstance(step, body.Effect))
        self.loops += 1
        loop = body.Loop(node.span, node.keyword != "do", condition, steps, self._block(node.body))
        self.loops -= 1
        self.scopes.pop()
        return body.Block(node.span, (*start, loop)) if start else loop

    def _jump(self, node: tree.Jump) -> body.Jump:
        result, name = self.bundle.result, self.bundle.name
        if node.keyword != "return" and not self.loops:
            raise Problem(Code.BAD_STATEMENT, f"`{node.keyword}` is outside any loop", node.span)
        if node.keyword == "return" and (node.value is None) != result.is_void:
            message = f"`{name}` returns {'nothing' if result.is_void else f'`{result.declare()}`'}"
            advice = "remove the value" if result.is_void else "give a value"
            raise Problem(Code.BAD_RETURN, message, node.span, advice)
        if node.value is None:
            return body.Jump(node.span, node.keyword, None)
        sort = sort_of(result, self.context.definitions)
        value = self.converted(self.term(node.value), result, sort, Code.BAD_RETURN)
        return body.Jump(node.span, "return", value)

    def _declaration(self, node: tree.Variable) -> Iterator[body.Statement]:
        name, span, scope = node.name.text, node.name.span, self.scopes[-1]
        if name in scope:
            notes = (Note(first.span, "first declared here"),) if (first := scope[name]) else ()
            raise Problem(Code.DUPLICATE_NAME, f"`{name}` is declared twice", span, notes=notes)
        scope[name] = None
        if reason := reservation(name, file_scope=False):
            raise Problem(
                Code.RESERVED_NAME, f"`{name}` {reason}", span, help="choose another name"
            )
        variables = {word for each in self.scopes for word in each}
        ctype, dimensions = resolve_shape(node, Scope(self.context.enumerators, variables))
        if ctype.is_void or (not ctype.pointers and self.context.definitions.is_deep(ctype)):
            raise Problem(Code.BAD_TYPE, f"a local cannot be of type `{ctype.declare()}`", span)
        if prod(bound.value or 1 for bound in dimensions) * (size_of(ctype) or 1) > MAX_LOCAL_BYTES:
            message = f"a local array holds at most {MAX_LOCAL_BYTES} bytes"
            raise Problem(Code.LIMIT_EXCEEDED, message, span, help="pass it as an `[out]` buffer")
        local = scope[name] = self.place(body.Text(name), span, ctype, dimensions)
        given = node.initializer
        if given and name in _names_in(given):
            raise Problem(Code.BAD_OPERAND, f"`{name}` is used in its own initializer", given.span)
        if isinstance(given, tree.Operation) and given.operator == "{}":
            yield body.Declaration(node.span, name, ctype, dimensions, None)
            yield from self._fill(local, given, dimensions[0].value if dimensions else None)
        elif given and dimensions:
            message = "an array is initialized with a list in braces"
            raise Problem(Code.BAD_OPERAND, message, given.span)
        else:
            value = None
            if given:
                value = self.converted(self.term(given), ctype, local.sort, Code.BAD_OPERAND)
            yield body.Declaration(node.span, name, ctype, dimensions, value)

    def _fill(
        self, local: Term, given: tree.Operation, length: int | None
    ) -> Iterator[body.Effect]:
        """A list in braces becomes assignments, which leave the zeroed padding alone."""
        values, span = [self.term(item) for item in given.operands], given.span
        if all(value.value == 0 for value in values) and len(values) < 2:
            return
        record = self.context.definitions.record(local.type) if local.type else None
        if local.sort is Sort.REGION:
            indexes = [Term(body.Text(str(i)), span, Sort.INTEGER, INT) for i in range(len(values))]
            places = [self.element(local, index, span) for index in indexes[:length]]
        elif local.sort is Sort.AGGREGATE and record:
            members = record.members[: 1 if record.keyword == "union" else len(values)]
            places = [self.member(local, tree.Name(span, item.name), span) for item in members]
        else:
            places = []
        if len(places) < len(values) or any(not place.is_place for place in places):
            advice = "a list fills an array or one of the EDL's structs, one level deep"
            raise Problem(Code.BAD_OPERAND, "this list does not fit", span, help=advice)
        for place, term in zip(places, values, strict=True):
            value = self.converted(term, place.type, place.sort, Code.BAD_OPERAND)
            yield body.Effect(term.span, body.Assignment(place.node, "", value))


def _names_in(node: tree.Node) -> Iterator[str]:
    """The variables that an expression uses."""
    match node:
        case tree.Name(_, text):
            yield text
        case tree.Operation(_, "." | "->", (holder, _)):
            yield from _names_in(holder)
        case tree.Operation(_, _, operands) | tree.Call(_, _, operands):
            for operand in operands:
                yield from _names_in(operand)


def _has_effect(node: tree.Expression) -> bool:
    if isinstance(node, tree.Operation) and node.operator == "cast":
        return _has_effect(node.operands[1])
    is_operation = isinstance(node, tree.Operation) and is_assignment(node.operator)
    return is_operation or isinstance(node, tree.Call)


def _can_end(node: body.Statement) -> bool:
    """Whether control can come out at the bottom."""
    match node:
        case body.Block(_, statements):
            return all(map(_can_end, statements))
        case body.If(_, _, then, otherwise):
            return otherwise is None or _can_end(then) or _can_end(otherwise)
        case body.Loop(_, tests_first, condition, _, block):
            is_endless = condition in (None, body.Text("1"), body.Text("true"))
            is_tested = tests_first or _can_end(block) or _jumps(block, "continue")
            return _jumps(block, "break") or (is_tested and not is_endless)
    return not isinstance(node, body.Jump)


def _jumps(node: body.Statement | None, keyword: str) -> bool:
    match node:
        case body.Block(_, statements):
            return any(_jumps(statement, keyword) for statement in statements)
        case body.If(_, _, then, otherwise):
            return _jumps(then, keyword) or _jumps(otherwise, keyword)
    return isinstance(node, body.Jump) and node.keyword == keyword
