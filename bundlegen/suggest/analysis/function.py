"""One function that may get hints: its text, and the sites at which it calls the other side."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import pairwise, takewhile
from operator import is_not

from bundlegen.model.interface import Function
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.crossings import Crossings
from bundlegen.suggest.analysis.events import Layout, Site
from bundlegen.suggest.analysis.execution import Execution
from bundlegen.suggest.analysis.program import Callee, Stub
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.analysis.wrappers import Wrappers
from bundlegen.suggest.frontend.units import Definition

GENERATED = "Merged by bundlegen suggest."
FETCHED = "_ahead"  # ends the name of a struct with answers that were fetched ahead
_STATEMENTS_OF_A_BATCH = 8
_WAITING = re.compile(
    r"(__isoc\d\d_)?f?(get[cs]|scanf)|get(char|line|delim)|readline|accept4?|recv(from|msg)?"
    r"|p?(poll|select)|epoll_p?wait|(u|nano)?sleep|pause|_ZSt7getline\w+|_ZNSirs\w+|_ZStrs\w+"
)


def is_generated(function: Function) -> bool:
    return function.comment.endswith(GENERATED)


class AnalysedFunction:
    def __init__(
        self, definition: Definition, wrappers: Wrappers, project: Project, crossings: Crossings
    ) -> None:
        assert definition.tree
        self.definition, self.tree = definition, definition.tree
        self.side, self.project, self.crossings = wrappers.side, project, crossings
        self._wrappers, self.can_follow = wrappers, wrappers.can_follow
        self.source = project.source(self.tree.file)
        self.nodes = list(self.tree.body.walk())
        self._parents = {id(child): node for node in self.nodes for child in node.children}
        calls = (node for node in self.nodes if isinstance(node, ir.Call) and self.crosses(node))
        self.sites = list(self.sites_around([c for c in calls if not self.is_fallback(c)]))
        self._site_by_node = {id(site.node): site for site in self.sites}
        self.left_out: Sequence[range] = ()

    def without_sites_in(self, extents: Sequence[range]) -> "AnalysedFunction":
        rest = copy(self)
        rest.left_out = extents
        rest.sites = [s for s in self.sites if not any(s.node.at.begin in e for e in extents)]
        rest._site_by_node = {id(site.node): site for site in rest.sites}
        return rest

    def of(self, other: Definition) -> "AnalysedFunction":
        """Another function of the same side."""
        return AnalysedFunction(other, self._wrappers, self.project, self.crossings)

    def execution(self, layout: Layout | None = None) -> Execution:
        layout = layout or Layout(self._site_by_node)
        return Execution(self.side, self.definition, self._wrappers.can_follow, layout)

    def parent(self, node: ir.Node) -> ir.Node | None:
        return self._parents.get(id(node))

    def ancestors(self, node: ir.Node) -> Iterator[ir.Node]:
        """From the node itself outwards."""
        current: ir.Node | None = node
        while current:
            yield current
            current = self.parent(current)

    def site_at(self, node: ir.Node) -> Site | None:
        return self._site_by_node.get(id(node))

    def sites_in(self, node: ir.Node) -> list[Site]:
        return [site for part in node.walk() if (site := self.site_at(part))]

    def statement_lists(self) -> Iterator[tuple[ir.Statement, ...]]:
        """Outer ones first."""
        for node in self.nodes:
            if isinstance(node, ir.Block):
                yield node.statements
            elif isinstance(node, ir.If | ir.Loop | ir.RangeLoop):
                arms = (node.then, node.otherwise) if isinstance(node, ir.If) else (node.body,)
                yield from ((arm,) for arm in arms if arm and not isinstance(arm, ir.Block))

    def leads_to_calls(self, node: ir.Node, or_arguments: bool = True) -> bool:
        """Whether it calls a stub, or any function that may."""
        program, unit = self.side.program, self.definition.unit
        parts = node.walk() if or_arguments else [node]
        calls = (part for part in parts if isinstance(part, ir.Call))
        callees = (program.resolve(call.symbol, unit) for call in calls)
        return any(isinstance(callee, Stub) or callee in program.crossing for callee in callees)

    def loops_around(self, node: ir.Node) -> list[ir.Loop | ir.RangeLoop]:
        """Innermost first."""
        chain = list(self.ancestors(node))
        return [
            outer
            for inner, outer in pairwise(chain)
            if isinstance(outer, ir.RangeLoop)
            or (isinstance(outer, ir.Loop) and not outer.runs_once and inner is not outer.start)
        ]

    def waits_in(self, loop: ir.Node) -> bool:
        """Whether it seems to wait for input or for time, and so runs at another's pace."""
        program, unit = self.side.program, self.definition.unit
        symbols = {node.symbol for node in loop.walk() if isinstance(node, ir.Call)}
        called = (each for symbol in symbols for each in program.possible_definitions(symbol, unit))
        symbols.update(symbol for each in program.reachable(called) for symbol in each.callees)
        return any(map(_WAITING.fullmatch, symbols))

    def is_in_braces(self, statement: ir.Node) -> bool:
        """Whether further statements can stand before it."""
        parent = self.parent(statement)
        return isinstance(parent, ir.Block) and parent.has_braces

    def may_follow_pragma(self, statement: ir.Statement) -> bool:
        """Whether a word that clang has dropped stands before it: a pragma, or a macro for one."""
        parent, begin = self.parent(statement), statement.at.begin
        assert parent
        before = [node for node in parent.children if 0 <= node.at.begin < begin]
        # A label has the extent of its statement.
        ends = [node.at.end for node in before if not isinstance(node, ir.Label)]
        words = set(self.source.words(max(ends, default=parent.at.begin), begin))
        if self.source.directive(max(ends, default=parent.at.begin), begin):
            return "pragma" in words
        has_label = bool(before) and isinstance(before[-1], ir.Label)
        return "_Pragma" in words or not (has_label or words <= {"if", "else", "do", "for"})

    def stubs_behind(self, call: ir.Call) -> list[Stub]:
        """The stub that it calls, or those that its callee calls directly."""
        program = self.side.program
        callee = program.resolve(call.symbol, self.definition.unit)
        if isinstance(callee, Definition):
            return list(program.stubs_called_by([callee]))
        return [callee] if isinstance(callee, Stub) else []

    def callee_of(self, call: ir.Call) -> Callee:
        return self.side.program.resolve(call.symbol, self.definition.unit)

    def crosses(self, call: ir.Call) -> bool:
        callee = self.side.program.resolve(call.symbol, self.definition.unit)
        if isinstance(callee, Stub):
            return not callee.suffix
        return isinstance(callee, Definition) and self._wrappers.is_wrapper(callee)

    def is_visible(self, variable: ir.Variable, offset: int) -> bool:
        """Whether its name means it at that place of this function."""
        in_scope = [v for v in self.tree.variables if v.name == variable.name and offset in v.scope]
        innermost = max(in_scope, key=lambda v: v.scope.start, default=None)
        if variable.storage is ir.Storage.GLOBAL:
            is_declared = variable.key in self.definition.unit.in_scope
            return innermost is None and (is_declared or variable in self.tree.variables)
        # What one macro declares has that macro's offset, and is gone after it.
        return variable == innermost and variable.scope.start != offset

    def keeps_meaning(self, text: str, offset: int) -> bool:
        """Whether a constant's text, from somewhere in this function, can be written there too."""
        if "\n" in text or "/*" in text or "//" in text:
            return False
        words = set(re.findall(r"\w+", text))
        named = [variable for variable in self.tree.variables if variable.name in words]
        return all(self.is_visible(variable, offset) for variable in named)

    @property
    def own_name(self) -> str:
        """Without its namespace or class."""
        return self.definition.name.split("::")[-1]

    @cached_property
    def begin(self) -> int:
        """Of its definition, which may lie in a namespace or a class."""
        start = self.tree.outer.start
        before = self.source.code()[start : self.tree.body.at.begin]
        ends = re.finditer(r"([;{}]|\b(public|private|protected)\s*:)\s*", before)
        return start + max((found.end() for found in ends), default=0)

    @cached_property
    def cleaned_up(self) -> set[ir.Variable]:
        """What is opaque after a declaration may be a cleanup function, which reads it last."""
        return {
            declaration.variable
            for node in self.nodes
            for declaration, following in pairwise(node.children)
            if isinstance(declaration, ir.Declare) and isinstance(following, ir.OpaqueStatement)
        }

    @cached_property
    def has_type_rules(self) -> bool:
        """Whether it, and all that it calls, must keep to C's rules on the types of accesses."""
        units = {each.unit for each in self.side.program.reachable([self.definition])}
        return not any("-fno-strict-aliasing" in unit.command.flags for unit in units)

    @cached_property
    def has_labels(self) -> bool:
        return any(isinstance(node, ir.Label) for node in self.nodes)

    @cached_property
    def taken_names(self) -> set[str]:
        """Those that a new variable must not have. It grows as fixes are written."""
        outer = self.tree.outer
        names = {variable.name for variable in self.tree.variables}
        return {*names, *self.source.words(outer.start, outer.stop), *self.project.functions}

    def sites_around(self, calls: Sequence[ir.Node]) -> Iterator[Site]:
        pieces = {id(piece): piece for piece in map(self._piece_around, calls)}
        for piece in pieces.values():
            if not any(id(outer) in pieces for outer in list(self.ancestors(piece))[1:]):
                inside = {id(node) for node in piece.walk()}
                made = (ir.likely_call(call) for call in calls if id(call) in inside)
                yield Site(piece, tuple(filter(None, made)))

    def _piece_around(self, call: ir.Node) -> ir.Node:
        chain = list(self.ancestors(call))
        piece = next((node for node in chain if node.at.is_written), chain[-1])
        if isinstance(piece, ir.Block) and not self._is_macro(piece):
            # A macro writes several statements here. None of them can be edited alone.
            return next(node for node in reversed(chain) if self.parent(node) is piece)
        parent = self.parent(piece)
        if isinstance(parent, ir.Cast) and parent.type.kind is ir.Kind.VOID:
            parent = self.parent(parent)
        is_unused = isinstance(parent, ir.Evaluate) and parent.at.is_written
        return parent if parent and is_unused and self.is_own_statement(parent) else piece

    def _is_macro(self, block: ir.Block) -> bool:
        return self.source.text(block.at.begin, block.at.begin + 1) != "{" and block.has_braces

    def is_own_statement(self, statement: ir.Node) -> bool:
        """Not a part of a `for`, nor the value of a block."""
        parent = self.parent(statement)
        if isinstance(parent, ir.Block):
            return not isinstance(self.parent(parent), ir.BlockValue)
        return isinstance(parent, ir.If) or (
            isinstance(parent, ir.Loop | ir.RangeLoop) and parent.body is statement
        )

    def is_fallback(self, call: ir.Node) -> bool:
        """Whether an earlier fix makes this call only where its bundle or batch has failed."""
        for argument in call.arguments if isinstance(call, ir.Call) else ():
            match argument:
                case ir.Load(_, ir.Name(_, variable)) if variable in self._flags:
                    return True  # it is a helper, which tests the flag itself
        for inner, outer in pairwise(self.ancestors(call)):
            if isinstance(outer, ir.If | ir.Choice) and inner is not outer.condition:
                if self._tests_a_fix(outer.condition):
                    return True
            elif isinstance(outer, ir.Block):
                earlier = takewhile(partial(is_not, inner), outer.statements)
                if any(map(self._returns_after_a_fix, earlier)):
                    return True
                if isinstance(inner, ir.Loop) and self._follows_a_batch(inner, outer):
                    return True
        return False

    def _follows_a_batch(self, loop: ir.Loop, block: ir.Block) -> bool:
        earlier = list(takewhile(partial(is_not, loop), block.statements))
        for statement in reversed(earlier[-_STATEMENTS_OF_A_BATCH:]):
            calls = (node for node in statement.walk() if isinstance(node, ir.Call))
            stubs = (stub for call in calls for stub in self.stubs_behind(call))
            batched = {stub.function.name for stub in stubs if stub.suffix == "batch"}
            if batched and any(stub.function.name in batched for stub in self.stubs_in(loop)):
                return True
            if isinstance(statement, ir.Loop) and self.leads_to_calls(statement):
                return False
        return False

    def stubs_in(self, node: ir.Node) -> set[Stub]:
        """Those that it calls, however many functions lie between."""
        program, unit = self.side.program, self.definition.unit
        calls = (part for part in node.walk() if isinstance(part, ir.Call))
        callees = [program.resolve(call.symbol, unit) for call in calls]
        behind = (program.stubs_reached_by(c) for c in callees if isinstance(c, Definition))
        return {c for c in callees if isinstance(c, Stub)}.union(*behind)

    def _returns_after_a_fix(self, statement: ir.Statement) -> bool:
        is_exit = isinstance(statement, ir.If) and isinstance(statement.then, ir.Return)
        return is_exit and isinstance(statement, ir.If) and self._calls_a_fix(statement.condition)

    def _tests_a_fix(self, condition: ir.Node) -> bool:
        names = (node.variable for node in condition.walk() if isinstance(node, ir.Name))
        return self._calls_a_fix(condition) or not self._flags.isdisjoint(names)

    def _calls_a_fix(self, node: ir.Node) -> bool:
        calls = (part for part in node.walk() if isinstance(part, ir.Call))
        return any(is_generated(s.function) for call in calls for s in self.stubs_behind(call))

    @cached_property
    def _flags(self) -> set[ir.Variable]:
        """The variables that say whether the bundle of an earlier fix has run."""
        found = {each for each in self.tree.parameters if re.fullmatch(r"merged(_\d+)?", each.name)}
        records = (each for each in self.tree.variables if each.type.kind is ir.Kind.RECORD)
        found |= {each for each in records if re.search(rf"{FETCHED}(_\d+)?$", each.name)}
        for node in self.nodes:
            match node:
                case ir.Declare(variable, value) | ir.Assign(_, ir.Name(_, variable), value):
                    if value and self._calls_a_fix(value):
                        found.add(variable)
        return found
