"""What the points-to analysis makes of the enclave in pointers/."""

from pathlib import Path

import pytest
from suggesting import require_clang

from bundlegen.edl.printer import print_invalidation
from bundlegen.model.interface import Side
from bundlegen.model.load import load
from bundlegen.model.options import Options
from bundlegen.suggest.analysis.effects import ESCAPED, HostArgument, Part, Trait
from bundlegen.suggest.analysis.pointers import graph
from bundlegen.suggest.analysis.pointers.addresses import Repeat, Span
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.api import commands_from_flags
from bundlegen.suggest.frontend.reader import Reader

FOLDER = Path(__file__).with_name("pointers")


def read_enclave(edl, source):
    require_clang()
    interface = load(str(FOLDER / edl), Options()).interface
    commands = commands_from_flags([FOLDER / source], [])
    return interface, list(Reader(interface, commands, False, 1, print).read(commands))


@pytest.fixture(scope="module")
def read():
    return read_enclave("test.edl", "enclave.c")


@pytest.fixture(scope="module")
def project(read):
    return Project(*read, False, True)


def host_memory(project, name):
    memory = project.memory_of(project.functions[name])
    regions = (memory.reads, memory.writes)
    return tuple({each for each in found if not isinstance(each, Part)} for found in regions)


@pytest.mark.parametrize(
    ("getter", "expected"),
    {
        "balance": {
            "open_accounts": "balance",
            "deposit": "balance(account)",
            "deposit_next": "balance",
            "close_account": "balance(account)",
        },
        "limit": {
            "open_accounts": "limit",
            "set_limit": "limit(account)",
            "set_narrow_limit": "limit",
            "close_account": "limit(account)",
        },
        "weight_of": {"enrol": "weight_of", "weigh": "weight_of"},
        "list_name": {"enrol": "list_name"},
        "level": {"run_step": "level"},
        "lent_value": dict.fromkeys(("set_by_struct", "set_by_distance", "poke"), "lent_value"),
    }.items(),
)
def test_the_writers_and_their_keys(project, getter, expected):
    writers, function = Writers(project), project.functions[getter]
    found = {w.name: writers.invalidation(function, w) for w in writers.of(getter)}
    assert {name: print_invalidation(item) for name, item in found.items()} == expected
    assert host_memory(project, getter) == (set(), set())


@pytest.mark.parametrize(
    ("getter", "writer"),
    [
        ("text_length", "cut_text"),
        ("corner", "fill_matrix"),
        ("middle", "set_middle"),
        ("target", "set_by_struct"),
        ("distant", "set_by_distance"),
    ],
)
def test_a_writer_that_no_type_shows_is_found(project, getter, writer):
    assert project.functions[writer] in Writers(project).of(getter)


def test_the_standard_containers_are_told_apart():
    project = Project(*read_enclave("containers.edl", "containers.cpp"), False, True)
    for getter, expected in {
        "get_ordered": ["put_ordered", "raise_ordered", "drop_ordered"],
        "get_hashed": ["put_hashed"],
    }.items():
        assert [writer.name for writer in Writers(project).of(getter)] == expected
        assert host_memory(project, getter) == (set(), set())
    assert not any(project.effects_of(f).has(Trait.UNKNOWN) for f in project.interface.ecalls)


def test_a_table_of_functions_is_no_unknown_code(project):
    assert not project.effects_of(project.functions["run_step"]).has(Trait.UNKNOWN)


@pytest.mark.parametrize(
    ("name", "reads", "writes"),
    [
        ("enrol", set(), set()),
        ("keep", set(), set()),
        ("poke", set(), {HostArgument("at")}),
        ("peek", {HostArgument("at")}, set()),
        ("by_further_argument", {HostArgument("at")}, set()),
        ("by_format", {HostArgument("text")}, set()),
        ("kept", {ESCAPED}, set()),
        ("copied", {ESCAPED}, set()),
        ("in_message", {ESCAPED}, set()),
        ("by_number", {ESCAPED}, set()),
        ("by_union", {ESCAPED}, set()),
        ("by_bytes", {ESCAPED}, set()),
        ("by_ocall", {ESCAPED}, set()),
        ("by_buffer_of_ocall", {ESCAPED}, set()),
    ],
)
def test_what_is_followed_into_the_host(project, name, reads, writes):
    assert host_memory(project, name) == (reads, writes)


@pytest.mark.parametrize("is_whole", [False, True])
def test_without_the_analysis_any_pointer_may_be_the_hosts(read, is_whole, monkeypatch):
    if is_whole:
        monkeypatch.setattr(graph, "MAX_WORK", 100)
    project = Project(*read, False, is_whole)
    assert project.sides[Side.TRUSTED].pointers is None
    assert ESCAPED in project.memory_of(project.functions["balance"]).reads


def test_spans_that_share_a_byte_overlap():
    def bytes_of(span):
        starts = {span.offset}
        for step, times in span.repeats:
            multiples = range(times) if times else range(-12, 12)
            starts = {start + step * k for start in starts for k in multiples}
        return frozenset(start + k for start in starts for k in range(span.size))

    shapes = [(), ((8, 0),), ((12, 0),), ((4, 3),), ((24, 0), (2, 3)), ((12, 2), (1, 2))]
    spans = [
        Span(offset, tuple(Repeat(*each) for each in shape), size)
        for offset in range(-2, 13)
        for shape in shapes
        for size in (1, 4)
    ]
    covered = {span: bytes_of(span) for span in spans}
    apart = [(one, other) for one in spans for other in spans if not one.overlaps(other)]
    assert len(apart) > len(spans) ** 2 / 4
    assert all(covered[one].isdisjoint(covered[other]) for one, other in apart)
