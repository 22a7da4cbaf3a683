"""Helpers: functions that call the other side and also do work of their own, which has to stay.

A wrapper's call is replaced by its result. A helper still runs, and skips the calls in it.
"""

import re
from collections.abc import Callable

from bundlegen.model.interface import Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Layout, Reason, Trace
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.locations import Location, locate
from bundlegen.suggest.analysis.retries import is_retry
from bundlegen.suggest.analysis.wrappers import Wrappers
from bundlegen.suggest.frontend.units import Definition, Linkage

_MAX_TREE_BYTES = 30000  # as the clang pass prints it: some 150 lines of C


class Helpers:
    def __init__(
        self, wrappers: Wrappers, analysed: Callable[[Definition], AnalysedFunction | None]
    ) -> None:
        self._wrappers, self._analysed = wrappers, analysed
        self._program = wrappers.side.program
        self._layouts: dict[AnalysedFunction, Layout] = {}
        self._is_helper: dict[Definition, bool] = {}

    def function(self, definition: Definition) -> AnalysedFunction:
        function = self._analysed(definition)
        assert function
        return function

    def layout(self, function: AnalysedFunction) -> Layout:
        if function not in self._layouts:
            self._layouts[function] = self._layout(function)
        return self._layouts[function]

    def calls_in(self, definition: Definition) -> int:
        """Its sites and its calls of helpers."""
        function = self._analysed(definition)
        return len(self.layout(function).keys) if function else 0

    def is_helper(self, definition: Definition) -> bool:
        if definition not in self._is_helper:
            self._is_helper[definition] = False  # for a recursive call
            is_small = len(definition.tree_line) <= _MAX_TREE_BYTES
            may_be = is_small and definition in self._program.crossing
            function = self._analysed(definition) if may_be else None
            self._is_helper[definition] = bool(
                function
                and _can_take_parameters(function)
                and _can_be_renamed(function)
                and self._has_own_work(definition)
                and self._shows_all_calls(function)
            )
        return self._is_helper[definition]

    def _layout(self, function: AnalysedFunction) -> Layout:
        calls = {id(n): call for n in function.nodes if (call := ir.likely_call(n))}
        nodes = [n for n in function.nodes if id(n) in calls and not function.is_fallback(n)]
        nodes = [n for n in nodes if not any(n.at.begin in each for each in function.left_out)]
        helpers = {id(n): found for n in nodes if (found := self._helper_called(function, n))}
        crossing = [n for n in nodes if id(n) not in helpers and function.crosses(calls[id(n)])]
        sites = {id(site.node): site for site in function.sites_around(crossing)}
        inside = {id(node) for site in sites.values() for node in site.node.walk()}
        in_enclave = self._program.side is Side.TRUSTED
        return Layout(
            sites,
            {
                key: self.layout(self.function(found))
                for key, found in helpers.items()
                if key not in inside
            },
            frozenset(id(node) for node in crossing if isinstance(node, ir.TableCall)),
            frozenset(
                id(node) for node in function.nodes if in_enclave and is_retry(function, node)
            ),
        )

    def _helper_called(self, function: AnalysedFunction, call: ir.Node) -> Definition | None:
        """Only where arguments can be added to the call's text."""
        if not isinstance(call, ir.Call) or not call.at.is_written:
            return None
        callee = self._program.resolve(call.symbol, function.definition.unit)
        if not isinstance(callee, Definition) or not self.is_helper(callee):
            return None
        begin, end, _ = call.at
        opening = function.source.opening_parenthesis(begin, end)
        if opening is None or callee.unit.is_cxx != function.definition.unit.is_cxx:
            return None
        helper = self.function(callee)
        has_object = any(each.storage is ir.Storage.THIS for each in helper.tree.parameters)
        if not all(opening < a.at.begin and a.at.end < end for a in call.arguments[has_object:]):
            return None
        # Only a function at file scope can get a prototype.
        is_declared = helper.source is function.source and (
            helper.begin < function.begin
            or (has_object and helper.tree.outer == function.tree.outer)
        )
        if helper.own_name != callee.name and not (is_declared and call.is_by_name):
            return None
        if call.is_by_name:
            is_named = re.search(rf"\b{helper.own_name} ?$", function.source.text(begin, opening))
            return callee if is_named else None
        return None if any(map(function.leads_to_calls, call.arguments)) else callee

    def _has_own_work(self, definition: Definition) -> bool:
        trace = self._wrappers.trace(definition)
        return not (trace and self._wrappers.is_wrapper(definition)) or _needs_its_code(trace)

    def _shows_all_calls(self, function: AnalysedFunction) -> bool:
        """Each of its calls is a site or a helper's, and is made at most once."""
        layout = self.layout(function)
        shown = [node for node in function.nodes if layout.holds(node)]
        inside = {id(node) for site in layout.sites.values() for node in site.node.walk()}
        hidden = (
            node
            for node in function.nodes
            if isinstance(node, ir.Call) and not (id(node) in inside or layout.holds(node))
        )
        return (
            bool(shown)
            and not any(map(function.loops_around, shown))
            and not any(function.leads_to_calls(call, or_arguments=False) for call in hidden)
        )


def _can_take_parameters(function: AnalysedFunction) -> bool:
    """It is a plain function, or a method inside its class, and is compiled in one way only."""
    definition, tree, source = function.definition, function.tree, function.source
    heading, name = source.text(function.begin, tree.body.at.begin), re.escape(function.own_name)
    plain = rf'(extern "C" )?[\w\s*&:<>]*[\s*&]{name}\s*\([^{{}};=.#/]*\)\s*(const\s*)?'
    return (
        function.own_name.isidentifier()
        and definition.linkage is not Linkage.WEAK
        and not tree.is_template
        and tree.file == definition.unit.command.file
        and definition.unit.command.language in ("c", "c++")
        and function.project.readings[tree.file] == 1
        and re.fullmatch(plain, heading) is not None
        and all(parameter.name for parameter in tree.parameters)
        and source.directive(function.begin, tree.body.at.end) is None
    )


def _can_be_renamed(function: AnalysedFunction) -> bool:
    """Its heading under a new name gives a function that is linked and chosen as it was."""
    definition, source = function.definition, function.source
    words = source.words(function.begin, function.tree.body.at.begin)
    is_static_elsewhere = "static" not in words and function.own_name in source.static_functions
    # In C, such a function is only emitted if another declaration asks for that.
    is_only_inline = not definition.unit.is_cxx and "static" not in words and "inline" in words
    is_overloaded = definition.unit.is_cxx and any(
        other.name == definition.name
        and other.symbol != definition.symbol
        and (other.unit is definition.unit or other.linkage is not Linkage.INTERNAL)
        for other in function.side.program.definitions
    )
    return not (is_static_elsewhere or is_only_inline or is_overloaded)


def _needs_its_code(wrapper: Trace) -> bool:
    """Whether it does more than to store and to return what its arguments and results decide."""
    if any(item.path or item.reason is Reason.VARIES for item in wrapper.obstacles):
        return True
    for write in wrapper.writes:
        root = write.location.root
        is_result = isinstance(root, ir.Variable) and root.key == "result" and root.frame == 1
        if write.by_stub or (_is_own(write.location) and not is_result):
            continue
        if not (write.place and write.value) or (write.path and not is_result):
            return True
        for value in (write.place, write.value):
            loads = (locate(load.place) for load in values.loads_in(value))
            if not all(_is_own(each) or each.is_constant for each in loads):
                return True
            if values.unknowns_in(value) and not is_result:
                return True
    return False


def _is_own(location: Location) -> bool:
    return isinstance(location.root, ir.Variable) and location.root.storage is ir.Storage.LOCAL
