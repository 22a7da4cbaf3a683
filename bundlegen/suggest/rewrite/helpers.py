"""Tells a helper, by new parameters, that a bundle has made its calls and what they gave.

If anything else uses the helper, it gets a new name, and a function of the old name calls it.
"""

import re
from collections.abc import Iterator, Mapping

from bundlegen.diagnostics import Edit
from bundlegen.edl.names import legal_names
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import HelperCall
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.runs import Run
from bundlegen.suggest.frontend.units import Linkage
from bundlegen.suggest.rewrite.fixes import EditedHelper
from bundlegen.suggest.rewrite.layout import INDENT, wrapped
from bundlegen.suggest.rewrite.sites import has_own_lines, result_name, site_edits
from bundlegen.suggest.rewrite.spelling import Speller, declared, type_name


def helper_writers(run: Run) -> list["HelperWriter"]:
    return [HelperWriter(run, call) for call in run.helper_calls]


def edits_in(
    run: Run,
    within: HelperCall | None,
    flag: str,
    names: Mapping[ir.Expression, str],
    spell: Speller,
) -> list[Edit]:
    """To the sites and the helpers' calls of one function, where results have those names."""
    edits = []
    for end in run.site_ends:
        if end.site and end.site.within is within:
            edits += site_edits(run, end, flag, spell)
    for call in run.helper_calls:
        if call.within is within:
            edits += HelperWriter(run, call).call_edits(flag, names)
    return edits


class HelperWriter:
    def __init__(self, run: Run, call: HelperCall) -> None:
        self._run, self.call, self.helper = run, call, run.owner(call)
        self._source = self.helper.source
        self._prototypes, self._uses = _mentions(self.helper)
        self._has_unwritten_use = _has_unwritten_use(self.helper)
        is_only_use = not self._has_unwritten_use and len(self._uses) == 1
        self.is_renamed = not (is_only_use and call.node.is_by_name)
        self._taken = {*self.helper.taken_names, *self.helper.side.program.symbols}
        self._name = self.helper.own_name
        if self.is_renamed:
            self._name = self._new_name(f"{self._name}_merged")
        self._flag = self._new_name("merged")
        ends = (end for end in run.site_ends if end.site and call in end.site.helper_calls)
        late = (value for end in ends for value in run.late_values(end))
        results = dict.fromkeys(result for value in late for result in values.results_in(value))
        self._results: dict[ir.Expression, str] = {
            result: self._new_name(result_name(run, result)) for result in results
        }
        begin, tree = self.helper.begin, self.helper.tree
        self._heading = self._source.text(begin, tree.body.at.begin).rstrip()
        self._margin = self._source.indentation(begin)
        self._parameters = [p.name for p in tree.parameters if p.storage is not ir.Storage.THIS]

    def edited(self) -> EditedHelper:
        source, start, is_cxx = self._source, self.helper.begin, self._is_cxx
        spell = Speller(is_cxx, self._results.get, lambda _: False)
        comment = f"/* `{self._flag}` says that a bundle has already made the calls in here. */"
        closing = self.helper.tree.body.at.begin
        while source.text(closing - 1, closing) != ")":
            closing -= 1
        edits = (
            *edits_in(self._run, self.call, self._flag, self._results, spell),
            source.edit(start, closing, f"{comment}\n{self._margin}{self._new_heading()}"),
        )
        definition, prototypes = self.call.definition, self._prototypes
        if not self.is_renamed:
            again = (source.edit(at.start, at.stop, f"{self._new_heading()};") for at in prototypes)
            return EditedHelper(definition, (*edits, *again))
        removals = tuple(source.edit(at.start, source.next_line(at.stop), "") for at in prototypes)
        return EditedHelper(
            definition, edits, frozenset(self._other_uses()), (self._forwarder(),), removals
        )

    def call_edits(self, flag: str, names: Mapping[ir.Expression, str]) -> list[Edit]:
        user, node = self._run.owner(self.call.within), self.call.node
        source, (begin, end, _) = user.source, node.at
        added = ", ".join([flag, *(names[result] for result in self._results)])
        added = f", {added}" if self._parameters else added
        edits = []
        is_declared = (
            source is self._source and self.helper.tree.outer.start < user.tree.outer.start
        )
        if self.is_renamed and not is_declared and "::" not in self.call.definition.name:
            above = source.above_comments(user.tree.outer.start)
            edits.append(source.insert(above, f"{self._new_heading()};\n\n"))
        if node.is_by_name:
            at = _name_in(user, node, self.helper.own_name)
            name = source.edit(at, at + len(self.helper.own_name), self._name)
            return [*edits, name, source.insert(end - 1, added)]
        opening = source.opening_parenthesis(begin, end)
        assert opening is not None
        direct = f"{self._name}{source.text(opening, end - 1)}{added})"
        parent = user.parent(node)
        if isinstance(parent, ir.Evaluate) and has_own_lines(user, parent):
            lines = [f"if ({flag})", f"{INDENT}{direct};", "else", INDENT]
            return [*edits, source.insert(begin, f"\n{source.indentation(begin)}".join(lines))]
        return [*edits, source.insert(begin, f"({flag} ? {direct} : "), source.insert(end, ")")]

    @property
    def _is_cxx(self) -> bool:
        return self.call.definition.unit.is_cxx

    def _new_name(self, wanted: str) -> str:
        name = next(each for each in legal_names(wanted) if each not in self._taken)
        self._taken.add(name)
        return name

    def _new_heading(self) -> str:
        before, _, parameters = self._heading.rpartition(")")[0].partition("(")
        before = before.rstrip().removesuffix(self.helper.own_name)
        added = [declared(type_name(r.type, self._is_cxx), n) for r, n in self._results.items()]
        old = [parameters.rstrip()] if self._parameters else []
        text = f"{before}{self._name}({', '.join([*old, f'int {self._flag}', *added])})"
        return "\n".join(wrapped(text.split("\n")))

    def _forwarder(self) -> Edit:
        tree = self.helper.tree
        arguments = [*self._parameters, *"0" * (1 + len(self._results))]
        keyword = "" if tree.result.kind is ir.Kind.VOID else "return "
        body = wrapped([f"{INDENT}{keyword}{self._name}({', '.join(arguments)});"])
        mark = ["__attribute__((unused))"] if self._may_be_unused() else []
        lines = (f"\n{self._margin}{line}" for line in (*mark, self._heading, "{", *body, "}"))
        return self._source.insert(tree.body.at.end, "\n" + "".join(lines))

    @property
    def has_hidden_attribute(self) -> bool:
        """Its address is taken though the text only calls it, as by a macro for `constructor`."""
        definition = self.call.definition
        return definition.symbol in definition.unit.address_taken and not self._has_other_mentions()

    def _may_be_unused(self) -> bool:
        is_method = len(self._parameters) < len(self.helper.tree.parameters)
        return self._has_other_mentions() and not (is_method or self._has_unwritten_use)

    def _has_other_mentions(self) -> bool:
        """Whether its name also stands somewhere that is no call of it in this build."""
        definition = self.call.definition
        callers = self.helper.side.program.callers_of(definition)
        trees = (caller.tree for caller in callers if caller.unit is definition.unit)
        nodes = (node for tree in trees if tree for node in tree.body.walk())
        calls = (node for node in nodes if isinstance(node, ir.Call) and node.is_by_name)
        return len(self._uses) > sum(call.symbol == definition.symbol for call in calls)

    def _other_uses(self) -> Iterator[int]:
        """Where the old name is still needed. The definition stands for unwritten uses."""
        if self._has_unwritten_use:
            yield self.helper.begin
        calls = (c for c in self._run.helper_calls if c.definition is self.call.definition)
        named = ((self._run.owner(c.within), c.node) for c in calls if c.node.is_by_name)
        redirected = {_name_in(*call, self.helper.own_name) for call in named}
        yield from (at for at in self._uses if at not in redirected)


def _name_in(user: AnalysedFunction, call: ir.Call, name: str) -> int:
    opening = user.source.opening_parenthesis(call.at.begin, call.at.end)
    return user.source.code().rindex(name, call.at.begin, opening)


def _has_unwritten_use(helper: AnalysedFunction) -> bool:
    """Whether it may be used other than by a call in the text of its own file."""
    definition = helper.definition
    trees = (caller.tree for caller in helper.side.program.callers_of(definition))
    return (
        definition.linkage is Linkage.EXTERNAL
        or definition.symbol in definition.unit.address_taken
        or any(not tree or tree.file != helper.tree.file for tree in trees)
    )


def _mentions(helper: AnalysedFunction) -> tuple[list[range], list[int]]:
    """Its plain static prototypes that have lines to themselves, and the other uses of its name.

    They are taken from the text, which also shows what other builds compile.
    """
    source, name, outer = (
        helper.source,
        helper.own_name,
        range(helper.begin, helper.tree.body.at.end),
    )
    not_a_member = "" if helper.definition.unit.is_cxx else r"(?<!\.)(?<!->)"
    code = source.code()
    # An attribute, before the name or after the parameters, belongs to the old name.
    start = code[helper.begin : helper.tree.body.at.begin].partition("(")[0]
    words = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", start)))
    prototype = rf"(?m)^(?=static\b){words}\s*\((?:[^;{{}}#=()]|\([^;()]*\))*\);(?=\r?$)"
    prototypes = [range(*found.span()) for found in re.finditer(prototype, code)]
    if helper.definition.unit.is_cxx and len(prototypes) > 1:
        prototypes = []  # of overloads
    prototypes = [
        at for at in prototypes if not source.comments(at.start, source.line_end(at.stop))
    ]
    uses = (found.start() for found in re.finditer(rf"{not_a_member}\b{name}\b", code))
    return prototypes, [at for at in uses if not any(at in each for each in (outer, *prototypes))]
