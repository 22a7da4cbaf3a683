"""The runtime is ordinary modules, and an enclave gets only those that it needs."""

import re

import pytest
from harness import BUNDLEGEN, GCC, ROOT, Enclave, build, run_tool
from harness.program import STRICT

from bundlegen.backends.c.amalgamator import files_by_feature
from bundlegen.model.interface import Side

RUNTIME = ROOT / "runtime"
# These are built on their own, and never joined into a generated file.
SEPARATE = ("sim/", "trace/", "watch/")

LISTED = {
    side: sorted({name for names in files_by_feature(side).values() for name in names})
    for side in Side
}
SOURCES = {
    name: path.read_text()
    for path in sorted(RUNTIME.rglob("*.[ch]"))
    if not (name := path.relative_to(RUNTIME).as_posix()).startswith(SEPARATE)
}

NAME = re.compile(r"\b(?:bundlegen|BUNDLEGEN)_\w+")
# As clang-format lays a function out: from the margin, with its braces on lines of their own.
FUNCTION = re.compile(r"^(?P<head>\w[^;{}#]*)\n\{\n(?P<body>.*?)^\}", re.MULTILINE | re.DOTALL)
PROTOTYPE = re.compile(r"^(?:static|BUNDLEGEN_INTERNAL)[^;{}=]*\);", re.MULTILINE)
MACRO = re.compile(r"^#define (?P<name>\w+)(?P<body>(?:.*\\\n)*.*)", re.MULTILINE)


def without_comments(text):
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def includes(side):
    folders = ["", "sim/include", *(["sim/include/tlibc"] if side is Side.TRUSTED else [])]
    return [f"-I{RUNTIME / folder}" for folder in folders]


@pytest.mark.parametrize("side", Side, ids=lambda side: side.value)
def test_each_file_compiles_alone(side, cc, tmp_path):
    units = []
    for name in LISTED[side]:
        units.append(tmp_path / f"{name.replace('/', '-')}.c")
        units[-1].write_text(f'#include "{name}"\n')
    switch = f"-DBUNDLEGEN_IN_ENCLAVE={int(side is Side.TRUSTED)}"
    run_tool(cc, "-fsyntax-only", *STRICT, switch, *includes(side), *units)


def test_every_file_is_in_a_manifest():
    assert set(SOURCES) == {name for names in LISTED.values() for name in names}


def test_only_the_port_opens_a_host_pointer():
    opens = {name for name, text in SOURCES.items() if "untrusted_address" in text}
    assert {name for name in opens if not name.startswith("port/")} == {"abi/host_ptr.h"}
    assert "untrusted_address" not in generator_text()


def test_no_name_can_meet_a_generated_one():
    """Generated names have `_of_` between their role and the user's name."""
    names = {name for text in SOURCES.values() for name in NAME.findall(without_comments(text))}
    assert {name for name in names if "_of_" in name} == set()


def generator_text():
    paths = [*(ROOT / "templates").rglob("*.j2"), *(ROOT / "bundlegen").rglob("*.py")]
    return "\n".join(path.read_text() for path in paths)


def dead_functions(sources, generator):
    """Those that neither the C API nor generated code reaches, by any chain of uses."""
    uses, functions = {}, set()
    reached = set(NAME.findall(generator))
    # A template may add the prefix to a quoted word.
    reached.update(f"bundlegen_{word}" for word in re.findall(r'"(\w+)"', generator))
    for path, source in sources.items():
        text = without_comments(source)
        for macro in MACRO.finditer(text):
            uses.setdefault(macro["name"], set()).update(NAME.findall(macro["body"]))
            if path.startswith("include/"):
                reached.add(macro["name"])
        text = MACRO.sub("#", text)
        for function in FUNCTION.finditer(text):
            name = re.search(r"\b(?!__attribute__)([a-z_]\w+)\((?!\w*\)+\s+\w)", function["head"])[
                1
            ]
            functions.add(name)
            uses.setdefault(name, set()).update(re.findall(r"\w+", function["body"]))
            is_internal = re.search(r"static|BUNDLEGEN_IN(TERNAL|LINE)", function["head"])
            runs_by_itself = re.search(r"\b(con|de)structor\b", function["head"])
            if path.startswith("include/") or runs_by_itself or not is_internal:
                reached.add(name)
        reached.update(NAME.findall(PROTOTYPE.sub("", FUNCTION.sub("", text))))
    waiting = list(reached)
    while waiting:
        found = uses.get(waiting.pop(), set()) - reached
        reached |= found
        waiting += found
    return functions - reached


def test_no_function_is_dead():
    assert dead_functions(SOURCES, generator_text()) == set()


def test_functions_that_only_dead_ones_call_are_dead():
    def define(name, callee):
        return f"static int bundlegen_{name}(void)\n{{\n    return bundlegen_{callee}();\n}}\n"

    text = "static int bundlegen_d(void);\n" + "".join(map(define, "abcd", "bbdc"))
    assert dead_functions({"x.c": text}, "bundlegen_a()") == {"bundlegen_c", "bundlegen_d"}


# Something that only the feature's own code names.
SIGNS = {
    "marks": "bundlegen_entry_run",
    "server": "bundlegen_serve_channels",
    "graphs": "bundlegen_graph_",
    "caches": "bundlegen_cache_index",
    "bundles": "bundle/bundle.h",
    "deep_copy": "bundlegen_deep_validate_members",
    "marked_ocalls": "bundlegen_ocall_channel",
    "streams": "bundlegen_stream_submit",
    "ocall_bridges": "bundlegen_ocall_bridge",
    "ecall_bridges": "bundlegen_callee_run",
}
PLAIN = "trusted { public int f(int a); };"
MARKED = "trusted { [bundle] public int f(int a); };"
SERVED = "ecall_bridges marks server"


@pytest.mark.parametrize(
    ("edl", "flags", "features"),
    [
        (PLAIN, "", "ecall_bridges"),
        (PLAIN + "untrusted { void g(int a); };", "", "ecall_bridges ocall_bridges"),
        (
            PLAIN + "untrusted { [bundle] void g(int a); };",
            "",
            "ecall_bridges marks marked_ocalls streams",
        ),
        (
            "struct s { size_t n; [count=n] int *p; };"
            "trusted { public void f([in] struct s *a); };",
            "",
            "ecall_bridges deep_copy",
        ),
        (MARKED, "--no-graphs", SERVED),
        (MARKED, "", f"{SERVED} graphs"),
        (MARKED.replace("bundle", "memoize"), "--no-graphs", f"{SERVED} caches"),
        (MARKED + "bundle int g(int a) { return f(a); };", "--no-graphs", f"{SERVED} bundles"),
    ],
    ids=["plain", "ocall", "marked-ocall", "deep", "marked", "graphs", "cache", "bundle"],
)
def test_an_enclave_has_the_code_of_its_features_alone(tmp_path, edl, flags, features):
    (tmp_path / "e.edl").write_text(f"enclave {{ {edl} }};")
    run_tool(BUNDLEGEN, "generate", "e.edl", "--bridges", "builtin", *flags.split(), cwd=tmp_path)
    text = (tmp_path / "e_t.c").read_text()
    # The wire's types are the same for every interface, and a comment may point elsewhere.
    code = re.sub(r"\bbundlegen_graph_request\b|/\*(?! ----).*?\*/", "", text, flags=re.DOTALL)
    assert {feature for feature, sign in SIGNS.items() if sign in code} == set(features.split())
    # -Werror refuses a function that is declared static, used, and left out.
    run_tool(GCC, "-fsyntax-only", *STRICT, *includes(Side.TRUSTED)[1:], tmp_path / "e_t.c")


HOST_SIGNS = {
    "marks": "bundlegen_connect_search",
    "marked_ecalls": "bundlegen_request_send",
    "marked_ocalls": "bundlegen_ocall_run",
    "graphs": "bundlegen_graph_new",
    "caches": "bundlegen_cache_consult",
    "bundles": "bundle/bundle.h",
}
MARKED_OCALL = "untrusted { [bundle] int g(int a); };"


@pytest.mark.parametrize(
    ("edl", "features"),
    [
        (PLAIN, ""),
        (MARKED, "marks marked_ecalls graphs"),
        ("option no_graphs;" + MARKED, "marks marked_ecalls"),
        ("option no_graphs;" + MARKED.replace("bundle", "memoize"), "marks marked_ecalls caches"),
        (PLAIN + MARKED_OCALL, "marks marked_ocalls"),
        (
            PLAIN + MARKED_OCALL + "bundle int h(int a) { return g(a); };",
            "marks marked_ocalls bundles",
        ),
    ],
    ids=["plain", "graphs", "marked", "cache", "marked-ocall", "bundle"],
)
def test_a_host_has_the_code_of_its_features_alone(tmp_path, edl, features):
    (tmp_path / "e.edl").write_text(f"enclave {{ {edl} }};")
    run_tool(BUNDLEGEN, "generate", "e.edl", "--bridges", "builtin", cwd=tmp_path)
    text = (tmp_path / "e_u.c").read_text()
    assert {name for name, sign in HOST_SIGNS.items() if sign in text} == set(features.split())
    flags = [*STRICT, *includes(Side.UNTRUSTED)[1:]]
    run_tool(GCC, "-c", *flags, tmp_path / "e_u.c", "-o", tmp_path / "e_u.o")


@pytest.mark.parametrize("order", [1, -1])
def test_the_shared_api_serves_interfaces_with_other_features(tmp_path, order):
    """The linker takes the weak functions from the first file, which may lack a feature."""
    small = Enclave(
        "enclave { trusted { [bundle] public void idle(void); }; };", "void idle(void) {}"
    )
    full = Enclave(
        """enclave {
            struct list { size_t n; [count=n] int *items; };
            trusted {
                [bundle] public int ask(void);
                [bundle] public void twice([in, out] struct list *l);
            };
            untrusted { [bundle] int answer(void); };
        };""",
        """#include "full_t.h"
        int ask(void) {
            bundlegen_stream *stream;
            int result = 0;
            if (bundlegen_stream_open(&stream) || answer_async(stream, NULL, &result))
                return -1;
            return bundlegen_stream_close(stream) ? -2 : result;
        }
        void twice(struct list *l) { l->items[0] *= 2; }""",
        name="full",
    )
    host = """#include "test_u.h"
        #include "full_u.h"
        #include "host.h"
        int answer(void) { return 42; }
        int main(void) {
            sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH_full);
            int result = 0, item = 4;
            struct list l = {1, &item};
            sgx_status_t status;
            bundlegen_stream *stream;
            BUNDLEGEN_GRAPH (g, eid, &status)
                BUNDLEGEN_SET(g, &result, ask_node(g));
            CHECK_OK(status);
            CHECK_OK(bundlegen_stream_open(eid, &stream));
            CHECK_OK(twice_async(stream, NULL, &l));
            CHECK_OK(bundlegen_stream_close(stream));
            CHECK_OK(idle(create_enclave(ENCLAVE_PATH_test)));
            printf("%d %d", result, item);
        }"""
    program = build(tmp_path, enclaves=[small, full][::order], host=host)
    assert program.run(env={"BUNDLEGEN_MODE": "switchless"}).stdout == "42 8"
