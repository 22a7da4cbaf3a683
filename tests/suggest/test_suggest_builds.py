"""It reads real builds, says what it leaves out, and keeps to the limits that the manual states."""

import json
import os
import re

import pytest
from harness import BUNDLEGEN, GCC, ROOT, SDK, build, needs_sdk, require, run_tool
from harness.platforms import Simulator
from suggesting import assert_draft_is_valid, hints, snapshot, suggest

from bundlegen.model.interface import Direction
from bundlegen.model.load import load
from bundlegen.model.options import Options

EDL = """\
enclave {
    trusted {
        public void put(int key);
        public int get(void);
        public void go(void);
    };
    untrusted {
        void say(int n);
    };
};
"""
HOST = '#include "kv_u.h"\nextern sgx_enclave_id_t eid;\n'
ENCLAVE = '#include "kv_t.h"\n'


def pair(name="save", between=""):
    return f"void {name}(int n)\n{{\n    put(eid, n);\n    {between}\n    put(eid, 2);\n}}\n"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "kv.edl").write_text(EDL)
    return tmp_path


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def database(folder, *commands, name="."):
    """Each command ends with its source."""
    entries = [{"directory": str(folder), "file": c.split()[-1], "command": c} for c in commands]
    write(folder, {f"{name}/compile_commands.json": json.dumps(entries)})


def report(folder, *arguments, status=0):
    return json.loads(suggest(folder, "--format", "json", *arguments, status=status).stdout)


def verdicts(found):
    """By function: "fixed", or the precondition that refuses."""
    pairs = [
        (h["function"], "fixed" if h["fixable"] else h["refusal"]["precondition"]) for h in found
    ]
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def gcc(folder, *arguments):
    """With headers that stay out of the project's folder."""
    built = folder / "built"
    built.mkdir(exist_ok=True)
    run_tool(BUNDLEGEN, "--header-only", folder / "kv.edl", cwd=built)
    return run_tool(require(GCC), f"-I{built}", f"-I{Simulator.include}", *arguments, cwd=folder)


OLD_C = """\
#include "kv_u.h"
#include "host.h"
static sgx_enclave_id_t eid;
static count = 3;

implicit_int(n)
{
    put(eid, n);
    put(eid, count);
    return 0;
}

int old_definition(n, m) int n; char m;
{
    put(eid, n);
    put(eid, m);
    return 0;
}

void implicit_declaration(int n)
{
    put(eid, n);
    put(eid, 2);
    shown(n);
}

void before_its_definition(int n)
{
    put(eid, n);
    put(eid, 4);
    later(n);
}

void across_its_call(int n)
{
    put(eid, n);
    later(n);
    put(eid, 5);
}

void later(int n) { printf("later %d\\n", n); }
int shown(int n) { return printf("shown %d\\n", n); }
void say(int n) { printf("put %d\\n", n); }

main()
{
    eid = create_enclave(ENCLAVE_PATH);
    implicit_int(1);
    puts("");
    old_definition(1, 300);
    puts("");
    implicit_declaration(1);
    before_its_definition(1);
    across_its_call(1);
    return 0;
}
"""


def test_old_c_is_fixed_and_prints_the_same(project, tmp_path_factory):
    enclave = "void put(int key) { say(key); } int get(void) { return 0; } void go(void) {}"
    write(project, {"app.c": OLD_C, "enclave.c": ENCLAVE + enclave})

    def output():
        sources = {"enclave": project / "enclave.c", "host": project / "app.c"}
        folder, flags = tmp_path_factory.mktemp("old"), ["-std=gnu99", "-w"]
        return build(folder, edl=project / "kv.edl", host_cflags=flags, **sources).run().stdout

    before = output()
    flags = [f"-I{ROOT}/tests/harness", '-DENCLAVE_PATH=""', "-DON_SIMULATOR=1"]
    found = hints(project, "app.c", "enclave.c", "--fix", "--", *flags)
    fixed = ["implicit_int", "old_definition", "implicit_declaration", "before_its_definition"]
    assert verdicts(found) == dict.fromkeys(fixed, "fixed")
    assert "void later(int n) {" in (project / "app.c").read_text()
    assert output() == before


def test_switches_that_only_gcc_knows(project):
    switches = [
        *["-Werror", "-Wlogical-op", "-Wno-maybe-uninitialized", "-Wstringop-overflow=2"],
        *["-Werror=duplicated-cond", "-fno-tree-loop-distribute-patterns", "-fconserve-stack"],
        *["-fipa-pta", "-fno-var-tracking-assignments", "--param", "max-inline-insns-auto=9"],
        *["-mindirect-branch=thunk", "-mfunction-return=thunk", "-mindirect-branch-register"],
        *["-mpreferred-stack-boundary=4", "-Wa,--noexecstack", "-Og"],
    ]
    write(project, {"app.c": HOST + pair()})
    gcc(project, *switches, "-fsyntax-only", "app.c")
    database(project, f"gcc {' '.join(switches)} -c app.c")
    assert verdicts(hints(project, "-p", ".")) == {"save": "fixed"}


def test_every_way_to_give_a_definition(project):
    ways = {
        "in_a_file": "@flags",
        "in_a_nested_file": "@outer",
        "by_wp": "-Wp,-MD,by_wp.d,-DWANTED=2",
        "by_xpreprocessor": "-Xpreprocessor -DWANTED=2",
        "by_an_include": "-include wanted.h",
        "taken_back": "-DWANTED=2 -Wp,-UWANTED",
    }
    write(project, {"flags": "-D 'WANTED=1 + 1'\n", "outer": "-O2\n@flags"})
    write(project, {"wanted.h": "#define WANTED 2\n"})
    write(project, {f"{name}.c": f"{HOST}#if WANTED == 2\n{pair(name)}#endif\n" for name in ways})
    database(project, *(f"gcc {flags} -c {name}.c" for name, flags in ways.items()))
    before = snapshot(project)
    assert verdicts(hints(project, "-p", ".")) == dict.fromkeys(
        ways.keys() - {"taken_back"}, "fixed"
    )
    assert snapshot(project) == before


def test_a_response_file_that_is_missing_or_endless(project):
    write(project, {f"{name}.c": HOST + pair(name) for name in "abc"} | {"again": "@again"})
    database(project, "gcc @absent -c a.c", "gcc @again -c b.c", "gcc -c c.c")
    result = report(project, "-p", ".", status=1)
    messages = {failure["file"]: failure["message"] for failure in result["failures"]}
    assert "cannot read the response file absent" in messages["a.c"]
    assert "nest more than 16 deep" in messages["b.c"]
    assert verdicts(result["hints"]) == {"c": "fixed"}


def test_a_preprocessed_file_is_analysed_but_not_edited(project):
    headers = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
    helper = "int doubled(int n) { return 2 * n; }\n"
    caller = "int doubled(int);\n" + pair("user", "n = doubled(n);")
    write(project, {"old.c": headers + HOST + helper + pair(), "app.c": HOST + caller})
    gcc(project, "-E", "old.c", "-o", "old.i")
    database(project, "gcc -c old.i", "gcc -c app.c")
    assert verdicts(hints(project, "-p", ".")) == {"save": "own-source", "user": "fixed"}


CALLS_HELPER = HOST + "void helper(void);\n" + pair("across", "helper();") + pair("beside")


def test_a_helper_that_was_read_can_be_stepped_over(project):
    write(project, {"app.c": CALLS_HELPER, "helper.c": "void helper(void) {}\n"})
    assert verdicts(hints(project)) == {"across": "fixed", "beside": "fixed"}


def test_assembly_is_noted_and_its_functions_are_unknown(project):
    write(project, {"app.c": CALLS_HELPER, "helper.S": ".globl helper\nhelper: ret\n"})
    database(project, "gcc -c helper.S", "gcc -c app.c")
    done = suggest(project, "-p", ".")
    assert "helper.S is not C or C++" in done.stderr
    result = report(project, "-p", ".")
    assert result["notes"] == ["helper.S is not C or C++, so its functions count as unknown"]
    assert verdicts(result["hints"]) == {"beside": "fixed"}


@pytest.mark.parametrize(
    "rest",
    [
        "int broken(void) { return nonsense; }",
        "int outer(int n) { int nested(void) { return n; } return nested(); }",
        "int sized(int n) { struct { int cells[n]; } s; return sizeof s; }",
    ],
    ids=["a mistake", "a nested function", "a variable length in a struct"],
)
def test_a_file_that_does_not_parse_is_named_and_its_functions_are_unknown(project, rest):
    write(project, {"app.c": CALLS_HELPER, "helper.c": f"void helper(void) {{}}\n{rest}\n"})
    result = report(project, "--fix", status=1)
    [failure] = result["failures"]
    assert re.search(r"helper\.c:2:\d+: error: ", failure["message"])
    assert verdicts(result["hints"]) == {"beside": "fixed"}
    assert (project / "app.c").read_text().count("ecall_beside(") == 1


GETTER = (
    HOST
    + """\
int puts(const char *);
int main(void)
{
    int value;
    get(eid, &value);
    puts("");
    get(eid, &value);
}
"""
)
STORE = "static int kept; void put(int key) { kept = key; } int get(void) { return kept; }\n"


def test_each_side_has_a_database_of_its_own(project):
    write(project, {"app.c": GETTER, "enclave.c": ENCLAVE + STORE + "void go(void) {}\n"})
    database(project, "gcc -c app.c", name="host")
    database(project, "gcc -c enclave.c", name="trusted")
    assert verdicts(hints(project, "-p", "host")) == {"main": "only-reads"}
    # A command that is listed twice is still one reading.
    found = hints(project, "-p", "host", "-p", "trusted/compile_commands.json", "-p", "host")
    assert (verdicts(found), found[0]["writers"]) == ({"main": "fixed"}, ["put"])


@pytest.mark.parametrize(
    ("work", "verdict"),
    [
        ("void work(void) {}", "fixed"),
        (HOST + "void work(void) { put(eid, 1); }", "no-writer-running"),
        ("extern void (*table[])(void); void work(void) { table[0](); }", "no-writer-running"),
    ],
)
def test_another_program_of_the_build_counts_only_if_it_calls_the_enclave(project, work, verdict):
    table = HOST + "static void store(void) { put(eid, 1); }\nvoid (*table[])(void) = {store};\n"
    write(project, {"app.c": GETTER, "enclave.c": ENCLAVE + STORE + "void go(void) {}\n"})
    write(project, {"tool.c": "void work(void);\nint main(void) { work(); }\n"})
    write(project, {"work.c": work + "\n", "table.c": table})
    assert verdicts(hints(project)) == {"main": verdict}


def test_a_file_that_was_not_read_may_hold_a_writer(project):
    write(project, {"app.c": GETTER, "enclave.c": ENCLAVE + STORE + "void go(void) {}\n"})
    write(project, {"broken.c": "nonsense nonsense nonsense"})
    assert verdicts(report(project, status=1)["hints"]) == {"main": "all-writers-known"}


def test_one_file_on_both_sides_is_read_for_each_and_not_edited(project):
    both = (
        f"#ifdef TRUSTED\n{ENCLAVE}#define SEND(n) say(n)\n"
        f"#else\n{HOST}#define SEND(n) put(eid, n)\n#endif\n"
        "void send(int n)\n{\n    SEND(1);\n    SEND(2);\n}\n"
    )
    write(project, {"both.c": both})
    database(project, "gcc -c both.c", "gcc -DTRUSTED -c both.c")
    before = snapshot(project)
    found = hints(project, "-p", ".", "--fix")
    refusals = {hint["calls"][0]: hint["refusal"]["precondition"] for hint in found}
    assert refusals == {"put": "own-source", "say": "own-source"}
    assert snapshot(project) == before


def test_a_file_that_either_side_may_use_is_noted(project):
    enclave = ENCLAVE + "void helper(void);\nvoid go(void) { helper(); }\n"
    write(
        project, {"app.c": CALLS_HELPER, "enclave.c": enclave, "helper.c": "void helper(void) {}"}
    )
    result = report(project)
    assert "helper.c could belong to either side" in result["notes"][0]
    assert verdicts(result["hints"]) == {"beside": "fixed"}


@pytest.mark.parametrize("loud", ["host", "enclave"])
def test_a_name_on_both_sides_means_each_sides_own(project, loud):
    def helper(side):
        body = "unknown();" if side == loud else ""
        return f"void unknown(void);\nvoid helper(void) {{ {body} }}\n"

    ocalls = "void go(void) { say(1); helper(); say(2); }\n"
    write(project, {"app.c": HOST + helper("host") + pair("across", "helper();")})
    write(project, {"enclave.c": ENCLAVE + helper("enclave") + ocalls})
    assert verdicts(hints(project)) == {"go" if loud == "host" else "across": "fixed"}


@needs_sdk
def test_the_sdks_libcxx(project):
    headers = "".join(f"#include <{name}>\n" for name in ("map", "memory", "string", "vector"))
    body = 'void go(void) { say(1); say(2); std::vector<std::string> words{"a"}; }\n'
    write(project, {"enclave.cpp": headers + ENCLAVE + body})
    folders = " ".join(f"-I{SDK}/include/{name}" for name in ("", "tlibc", "libcxx"))
    database(project, f"g++ -std=c++11 -nostdinc -nostdinc++ {folders} -c enclave.cpp")
    assert verdicts(hints(project, "-p", ".", "--fix")) == {"go": "fixed"}
    assert "ocall_go();" in (project / "enclave.cpp").read_text()


@needs_sdk
def test_the_sdks_own_edl_files_are_found(project):
    imports = 'enclave {\n    from "sgx_tstdc.edl" import *;\n    from "sgx_pthread.edl" import *;'
    write(project, {"kv.edl": EDL.replace("enclave {", imports), "app.c": HOST + pair()})
    assert verdicts(hints(project, "--fix")) == {"save": "fixed"}
    without = {name: value for name, value in os.environ.items() if name != "SGX_SDK"}
    assert "sgx_pthread.edl" in suggest(project, status=1, env=without).stderr


def without_outlines(text):
    return text.replace("\n", " // bundlegen: no-suggest(outline)\n")


DRAFTS_EDL = """\
enclave {
    trusted {
        public int first(int key);
        public long second(int key);
        public void nested(void);
        [bundle] public size_t some([out, size=n, length=return] char *bytes, size_t n);
    };
    untrusted {
        int ask(int key) allow(nested) propagate_errno;
        int ask_more(int key) allow(nested) propagate_errno;
    };
};
"""
DRAFTS_HOST = """\
long results(int n) { int a; long b; first(eid, &a, n); second(eid, &b, n); return a + b; }
long refused_results(int n) { int a; long b; first(eid, &a, n); second(eid, &b, 9 / a); return b; }
void length(char *bytes) { size_t n; int a; first(eid, &a, 1); some(eid, &n, bytes, 8); }
void length_in_a_loop(char *bytes) { size_t n; while (1) some(eid, &n, bytes, 8); }
"""
DRAFTS_ENCLAVE = """\
int ocalls(void) { int a, b; ask(&a, 1); ask_more(&b, 2); return a + b; }
int refused_ocalls(void) { int a, b; ask(&a, 1); ask_more(&b, 9 / a); return b; }
void ocalls_in_a_loop(void) { int a; for (int i = 0; i < 9; i++) ask(&a, i); }
"""


@pytest.fixture(scope="module")
def drafts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drafts")
    write(folder, {"kv.edl": DRAFTS_EDL, "app.c": HOST + without_outlines(DRAFTS_HOST)})
    write(folder, {"enclave.c": ENCLAVE + DRAFTS_ENCLAVE})
    return {hint["function"]: hint["edl"] for hint in hints(folder)}


def drafted(drafts, function, folder):
    """The function that the draft declares, as the compiler then sees it."""
    assert_draft_is_valid(DRAFTS_EDL, drafts[function], folder)
    interface = load(str(folder / "draft.edl"), Options()).interface
    name = re.search(r"\w (\w+)\(", drafts[function])[1]
    return next(each for each in interface.functions if each.name == name)


@pytest.mark.parametrize("function", ["results", "refused_results", "ocalls", "refused_ocalls"])
def test_a_draft_keeps_every_result(drafts, function, tmp_path):
    bundle = drafted(drafts, function, tmp_path)
    outputs = [p for p in bundle.parameters if p.copy and Direction.OUT in p.copy.direction]
    assert len(outputs) + (not bundle.result.is_void) == 2


@pytest.mark.parametrize("function", ["ocalls", "refused_ocalls", "ocalls_in_a_loop"])
def test_a_draft_keeps_allow_and_propagate_errno(drafts, function, tmp_path):
    declared = drafted(drafts, function, tmp_path)
    assert (list(declared.allow), declared.propagate_errno) == (["nested"], True)


@pytest.mark.parametrize("function", ["length", "length_in_a_loop"])
def test_a_draft_keeps_length(drafts, function, tmp_path):
    parameters = drafted(drafts, function, tmp_path).parameters
    assert [bool(p.copy.length) for p in parameters if p.name.endswith("bytes")] == [True]


def calls(count):
    return "".join(f"put(eid, {n}); " for n in range(count))


def wrapped(name, depth):
    """A function that calls `put` twice through so many wrappers."""
    text, call = "", "put(eid, n)"
    for level in range(depth):
        text += f"static void {name}_{level}(int n) {{ {call}; }}\n"
        call = f"{name}_{level}(n)"
    return f"{text}void {name}(int n) {{ {call}; {call}; }}\n"


def long_wrapper(name, lines):
    wrapper = f"static void {name}_put(int n) {{ int x; {'x = n + 1; ' * lines} put(eid, x); }}\n"
    return f"{wrapper}void {name}(int n) {{ {name}_put(n); {name}_put(2); }}\n"


def grown(name, times):
    return f"void {name}(int n) {{ put(eid, 1); {'n = n ^ n * 3; ' * times} put(eid, n); }}\n"


LIMITS = {
    # The text, and the number of calls in each fix
    "calls_16": (f"void calls_16(void) {{ {calls(16)} }}\n", [16]),
    "calls_18": (f"void calls_18(void) {{ {calls(18)} }}\n", [16, 2]),
    "statements_64": (pair("statements_64", "n = 1; " * 62), [2]),
    "statements_65": (pair("statements_65", "n = 1; " * 63), []),
    "steps_2000": (pair("steps_2000", f"{{ {'n = 1; ' * 500} }}"), [2]),
    "steps_4000": (pair("steps_4000", f"{{ {'n = 1; ' * 1000} }}"), []),
    "wrappers_8": (wrapped("wrappers_8", 8), [2]),
    "wrappers_9": (wrapped("wrappers_9", 9), []),
    "lines_50": (long_wrapper("lines_50", 50), [2]),
    "lines_100": (long_wrapper("lines_100", 100), [2]),  # as a helper
    "lines_200": (long_wrapper("lines_200", 200), []),
    "small_value": (grown("small_value", 4), [2]),
    "huge_value": (grown("huge_value", 40), []),
}


@pytest.fixture(scope="module")
def at_the_limits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    source = HOST + without_outlines("".join(text for text, _ in LIMITS.values()))
    write(folder, {"kv.edl": EDL, "app.c": source})
    return hints(folder)


@pytest.mark.parametrize("function", LIMITS)
def test_a_stated_limit(at_the_limits, function):
    fixes = [hint for hint in at_the_limits if hint["function"] == function and hint["fixable"]]
    assert [len(hint["calls"]) for hint in fixes] == LIMITS[function][1]


PUNNED = """#include <stdio.h>
#include "marks_u.h"
extern sgx_enclave_id_t eid;
struct pupil { int id; struct pupil *next; };
void show(struct pupil *first, float *share)
{
    for (struct pupil *p = first; p; p = p->next) {
        int points = 0;
        grade(eid, &points, p->id);
        *share = points;
    }
}
"""


@pytest.mark.parametrize(("flag", "is_fixed"), [("-O2", True), ("-fno-strict-aliasing", False)])
def test_types_keep_two_places_apart_only_where_the_build_lets_them(tmp_path, flag, is_fixed):
    files = {
        "marks.edl": "enclave { trusted { public int grade(int id); }; };",
        "enclave.c": '#include "marks_t.h"\nint grade(int id) { return id & 7; }\n',
        "app.c": PUNNED + "sgx_enclave_id_t eid;\nint main(void) { return 0; }\n",
    }
    write(tmp_path, files)
    found = hints(tmp_path, "app.c", "enclave.c", "--", flag)
    assert any(hint["fixable"] for hint in found) == is_fixed


def test_an_ocall_that_reads_errno_is_not_taken_for_a_getter(tmp_path):
    files = {
        "io.edl": "enclave { trusted { public int go(void); }; "
        "untrusted { int try_it(void); int last_error(void); }; };",
        "enclave.c": '#include "io_t.h"\nint go(void)\n{\n    int r = 0, e = 0;\n    try_it(&r);\n'
        "    if (r == -1)\n        last_error(&e);\n    return e;\n}\n",
        "app.c": '#include <errno.h>\n#include <unistd.h>\n#include "io_u.h"\n'
        "int try_it(void) { return close(-1); }\nint last_error(void) { return errno; }\n"
        "int main(void) { return 0; }\n",
    }
    write(tmp_path, files)
    assert [hint["kind"] for hint in hints(tmp_path)] == ["branch"]


def test_an_outline_hands_an_enum_back_through_a_helper_in_the_wrappers_file(tmp_path):
    files = {
        "kv.edl": EDL,
        "wrap.c": '#include "kv_u.h"\nstatic sgx_enclave_id_t eid;\n'
        "void open_it(sgx_enclave_id_t id) { eid = id; }\n"
        "sgx_status_t w_put(int key) { return put(eid, key); }\n",
        "app.c": '#include "kv_u.h"\nsgx_status_t w_put(int key);\nvoid show(int status);\n'
        "void fill(int n)\n{\n    sgx_status_t s = SGX_ERROR_UNEXPECTED;\n"
        "    for (int i = 1; i < n; i *= 2) {\n        s = w_put(i);\n        w_put(0);\n    }\n"
        "    show(s);\n}\n",
    }
    write(tmp_path, files)
    assert [hint["kind"] for hint in hints(tmp_path) if hint["fixable"]] == ["outline"]
