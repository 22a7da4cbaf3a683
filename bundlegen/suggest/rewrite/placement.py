"""Where new code goes: before a statement, and for a caller that cannot see the stubs, also into a
helper function in the wrapper's file."""

import re
from collections.abc import Sequence

from bundlegen.diagnostics import Edit
from bundlegen.edl.names import legal_names
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.group import Group
from bundlegen.suggest.analysis.sides import side_by_header
from bundlegen.suggest.analysis.values import Current, variables_in
from bundlegen.suggest.rewrite.fixes import EdlChanges
from bundlegen.suggest.rewrite.layout import indented, wrapped
from bundlegen.suggest.rewrite.spelling import Speller, declared, type_name

_HELPERS_OWN = -1  # the frame of a variable that lives with the stub's call


def name_for(value: ir.Expression) -> str:
    """A name that says where the value comes from."""
    for part in value.walk():
        if isinstance(part, ir.Member | ir.Accessor) and part.name:
            return part.name
        if isinstance(part, ir.Name | Current):
            return part.variable.name.split("::")[-1]
        if isinstance(part, ir.Constant) and part.text.isidentifier():
            return part.text.lower()
    return "value"


def braces_around(function: AnalysedFunction, statement: ir.Node) -> tuple[Edit, Edit] | None:
    """For a body that has lines to itself: one brace ends the line above, and one gets a line."""
    source, parent, begin = function.source, function.parent(statement), statement.at.begin
    code, above = source.code(), source.line_start(source.line_start(begin) - 1)
    heading, past = code[above : source.line_start(begin)].rstrip(), source.statement_end(statement)
    rest = source.text(past, source.line_end(past)).strip()
    is_alone = not source.text(source.line_start(begin), begin).strip() and (
        not rest or rest.startswith("//")
    )
    if not (parent and is_alone and re.search(r"(\)|\belse)$", heading)):
        return None
    if isinstance(parent, ir.Block) or source.directive(parent.at.begin, begin) is not None:
        return None
    margin = source.indentation(above + len(heading) if heading[-1] != ")" else parent.at.begin)
    return (
        source.insert(above + len(heading), " {"),
        source.insert(source.line_end(past), f"\n{margin}}}"),
    )


class Placement:
    """`caller` spells for the function being fixed, and `stub` for the place of the stub's call."""

    def __init__(self, group: Group) -> None:
        self._group, self._function = group, group.function
        self.source = group.function.source
        self.known: dict[ir.Expression, str] = {}
        self._parameters: dict[ir.Expression, str] = {}
        self.has_helper = group.helper_file is not None
        unit = self._function.definition.unit
        self._has_header = bool(side_by_header(unit, self._function.project.interface))
        self.caller = Speller(unit.is_cxx, self.known.get, self._keeps_meaning, self._name_of)
        self.stub = self.caller
        if wrapper := group.helper_file:
            self.stub = Speller(wrapper.unit.is_cxx, self._in_helper, lambda _: True)
        # A wrapper's variables too, which a new one of the same name would hide.
        used = [*group.early_values, *(a.place for a in group.trace.accesses if a.place)]
        named = [variable for value in used for variable in variables_in(value)]
        self._taken = {variable.name for variable in named if variable.frame == 0}
        self._taken.update(self._function.project.functions)
        self._taken_in_helper = {v.name for v in named if v.storage is ir.Storage.GLOBAL}
        self._taken_in_helper.update(self._function.project.functions)

    @property
    def size_type(self) -> str:
        return "size_t" if self._has_header else "unsigned long"

    def new_name(self, wanted: str, lasts: bool = True) -> str:
        """One that `lasts` to the end of its block is kept from the function's other fixes too."""
        if self.has_helper and not lasts:
            name = next(n for n in legal_names(wanted) if n not in self._taken_in_helper)
            self._taken_in_helper.add(name)
            return name
        callers = self._function.taken_names
        name = next(n for n in legal_names(wanted) if n not in callers and n not in self._taken)
        if lasts:
            callers.add(name)
        self._taken.add(name)
        return name

    def variable(self, wanted: str, ctype: ir.Type, is_callers: bool = False) -> ir.Name:
        name = self.new_name(wanted, lasts=is_callers)
        frame = 0 if is_callers else _HELPERS_OWN
        return ir.Name(
            ctype, ir.Variable(ir.Storage.LOCAL, f"new {name}", name, ctype, frame=frame)
        )

    def is_callers(self, value: ir.Expression) -> bool:
        hidden = self._group.hidden_variables
        return not any(v in hidden or v.frame == _HELPERS_OWN for v in variables_in(value))

    def before_statement(self, lines: Sequence[str]) -> list[Edit]:
        function, statement = self._function, self._group.statement
        begin = statement.at.begin
        margin = self.source.indentation(begin)
        text = "".join(f"{line}\n{margin}" for line in wrapped(lines, margin))
        if braces := braces_around(function, statement):
            return [braces[0], self.source.insert(begin, text)]
        if not function.is_in_braces(statement):
            return [self.source.insert(begin, f"{{\n{margin}{text}")]
        if self._follows_a_label(statement):
            text = f";\n{margin}{text}"
        return [self.source.insert(begin, text)]

    def _follows_a_label(self, statement: ir.Statement) -> bool:
        """In C no declaration may."""
        parent = self._function.parent(statement)
        assert isinstance(parent, ir.Block)
        position = next(n for n, each in enumerate(parent.statements) if each is statement)
        return position > 0 and isinstance(parent.statements[position - 1], ir.Label)

    def after_statement(self) -> list[Edit]:
        """Closes what `before_statement` has opened."""
        statement = self._group.statement
        if self._function.is_in_braces(statement):
            return []
        if braces := braces_around(self._function, statement):
            return [braces[1]]
        margin = self.source.indentation(statement.at.begin)
        return [self.source.insert(self.source.statement_end(statement), f"\n{margin}}}")]

    def attempt(
        self, call: str, guards: Sequence[ir.Expression], edl: EdlChanges, bundle: str
    ) -> tuple[str, list[Edit]]:
        """A condition that makes a bundle's call where the guards hold, and tells if it has run."""
        in_caller = [self.caller.conjunct(guard) for guard in guards if self.is_callers(guard)]
        with_stub = [self.stub.conjunct(guard) for guard in guards if not self.is_callers(guard)]
        attempt = " && ".join([*with_stub, f"{call} == SGX_SUCCESS"])
        edits: list[Edit] = []
        if self.has_helper:
            name = edl.new_name(f"try_{bundle}")
            attempt, edits = self.helper("int", name, [f"return {attempt};"])
        return " && ".join([*in_caller, attempt]), edits

    def unless(
        self,
        has_run: str,
        before: Sequence[str],
        statements: Sequence[ir.Statement],
        closing: Sequence[str] = ("}",),
    ) -> list[Edit]:
        """Leaves the statements to the case that an `attempt` has not run."""
        source = self.source
        begin, end = statements[0].at.begin, source.statement_end(statements[-1])
        if source.text(end, source.line_end(end)).strip().startswith("//"):
            end = source.line_end(end)
        if " && " in has_run:
            has_failed = f"!({has_run})"
        elif self.has_helper:
            has_failed = f"!{has_run}"
        else:
            has_failed = f"{has_run.removesuffix(' == SGX_SUCCESS')} != SGX_SUCCESS"
        old = source.text(begin, end)
        # Indenting would change a literal that runs over several lines.
        if "\\\n" not in old and 'R"' not in old:
            old = "\n".join(line and indented([line])[0] for line in old.split("\n")).lstrip()
        opening = wrapped([*before, f"if ({has_failed}) {{"], source.indentation(begin))
        lines = [*opening, *indented([old]), *closing]
        braces = braces_around(self._function, statements[0])
        if not (braces or self._function.is_in_braces(statements[0])):
            lines = ["{", *lines, "}"]
        elif not braces and len(before) > 1 and self._follows_a_label(statements[0]):
            lines = [";", *lines]
        edit = source.edit(begin, end, f"\n{source.indentation(begin)}".join(lines))
        return [braces[0], edit, braces[1]] if braces else [edit]

    def declaration(self, ctype: str, name: str, value: str) -> list[str]:
        """In C++ no jump may pass an initialiser."""
        if self._function.has_labels:
            return [f"{declared(ctype, name)};", f"{name} = {value};"]
        return [f"{declared(ctype, name)} = {value};"]

    def helper(self, result: str, name: str, lines: Sequence[str]) -> tuple[str, list[Edit]]:
        """Defines a function whose parameters are what `stub` has needed of the caller.
        Gives the text of its call."""
        wrapper, function = self._group.helper_file, self._function
        assert wrapper and wrapper.tree
        is_same_file = wrapper.unit is function.definition.unit

        def prototype(is_cxx: bool) -> str:
            parameters = (declared(_passed(v.type, is_cxx), n) for v, n in self._parameters.items())
            linkage = "static " if is_same_file else 'extern "C" ' if is_cxx else ""
            return f"{linkage}{result} {name}({', '.join(parameters) or 'void'})"

        own = prototype(wrapper.unit.is_cxx)
        definition = [
            f"/* For `{function.definition.name}`: what it asks of `{wrapper.name}`, in one go. */",
            *([] if is_same_file else [f"{own};"]),
            *(own, "{", *indented(lines), "}"),
        ]
        target = function.project.source(wrapper.tree.file)
        start = self.source.above_comments(function.tree.outer.start)
        edits = [
            self.source.insert(
                start, "\n".join(wrapped([f"{prototype(self.caller.is_cxx)};", "", ""]))
            ),
            target.append("\n".join(wrapped(definition))),
        ]
        return f"{name}({', '.join(map(self.caller.argument, self._parameters))})", edits

    def _keeps_meaning(self, text: str) -> bool:
        if text in ("size_t", "SGX_SUCCESS"):
            return self._has_header
        return self._function.keeps_meaning(text, self._group.statement.at.begin)

    def _name_of(self, variable: ir.Variable) -> str:
        """A member of the caller's class or namespace could hide a global."""
        is_nested = "::" in self._function.definition.name
        is_foreign = variable not in self._function.tree.variables
        if self.caller.is_cxx and variable.storage is ir.Storage.GLOBAL:
            return f"::{variable.name}" if is_nested or is_foreign else variable.name
        return variable.name

    def _in_helper(self, value: ir.Expression) -> str | None:
        if _is_place(value) or not self.is_callers(value):
            return None
        if isinstance(value, ir.Constant) and not (value.text and value.type.is_integral):
            return None
        if value not in self._parameters:
            self._parameters[value] = self.new_name(name_for(value), lasts=False)
        name, ctype = self._parameters[value], value.type
        is_hidden = ctype.element and ctype.element.kind is not ir.Kind.VOID
        if ctype.is_enum or (
            ctype.kind is ir.Kind.POINTER and is_hidden and not _points_to_number(ctype)
        ):
            return f"(({ctype.spelling}){name})"
        return name


def _is_place(value: ir.Expression) -> bool:
    return isinstance(value, ir.Name | ir.Member | ir.Element | ir.Accessor | ir.String)


def _points_to_number(pointer: ir.Type) -> bool:
    return bool(pointer.element and pointer.element.is_number and not pointer.element.is_enum)


def _passed(ctype: ir.Type, is_cxx: bool) -> str:
    """A type that both files know without any header."""
    if ctype.kind is not ir.Kind.POINTER:
        return ctype.name if ctype.is_enum else type_name(ctype, is_cxx)
    assert ctype.element
    element = type_name(ctype.element, is_cxx) if _points_to_number(ctype) else "void"
    return f"{'const ' if ctype.element.is_const else ''}{element} *"
